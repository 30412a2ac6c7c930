"""The bodies of the server's admin API. The names here are those that its clients use."""

from rejoinder.admin_api.changes import Effect, StoredCorrection
from rejoinder.admin_api.releases import Backup, Comparison, History, Published
from rejoinder.admin_api.replies import MAX_PAGE, Order, ReplyInfo, ReplyPage
from rejoinder.admin_api.requests import MAX_CHANGES, Changes, NewCorrection, NewReply, ReplyChange

__all__ = [
    "MAX_CHANGES",
    "MAX_PAGE",
    "Backup",
    "Changes",
    "Comparison",
    "Effect",
    "History",
    "NewCorrection",
    "NewReply",
    "Order",
    "Published",
    "ReplyChange",
    "ReplyInfo",
    "ReplyPage",
    "StoredCorrection",
]

"""How the commands that talk to the server print its replies."""

from rejoinder.admin_api import ReplyInfo
from rejoinder_cli.common import show_table


def source_of(reply: ReplyInfo) -> str:
    return f"{reply.file}:{reply.line}" if reply.file else "added live"


def show_replies(replies: list[ReplyInfo]) -> None:
    rows = [(reply.id, reply.text, source_of(reply)) for reply in replies]
    show_table(["id", "text", "source"], rows)

"""The topics that every release leaves to a person, unless its owner allows them.

Fraud and hacked accounts are not among them, as they are many desks' daily work.
"""

from typing import Literal, get_args

Topic = Literal["self_harm", "injury", "legal", "threat"]
TOPICS: tuple[Topic, ...] = get_args(Topic)
SilencedTopic = Literal[Topic, "owner"]

"""Decides which logged turns become replies, and in what form. The steps come in this order.

uses.py                         what each conversation had established before each turn
field_slots.py, typed_slots.py  the values in each turn, and where they came from
wordings.py, macros.py          the sentences that are worded alike, or as an approved answer is
groups.py, occasions.py         the wordings that do the same thing
record_conditions.py, needs.py  when a wording is true, with mentions.py and dialogue_rules.py
meanings.py                     the classes that the sentence model predicts
selection.py, review.py         the stored rows, and the sheet of those that are held back
"""

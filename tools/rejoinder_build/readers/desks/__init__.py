"""Reads the JSON that help desks' APIs give, whether an owner or `rejoinder import` saved it.

A file may hold one page, a list of pages, or a page a line. Only what a person on the team visibly
sent to the customer is a reply.
"""

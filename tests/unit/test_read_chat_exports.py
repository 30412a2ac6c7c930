"""Help desks' tables, with one message a row."""

import pytest

from reading import GREETING, dropped, read, refusal, replies, scratch_folder, turns

__all__ = ["scratch_folder"]  # a fixture that every test uses


EXCHANGE = [("user", "Hi"), ("assistant", "Hello"), ("user", "Bye")]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(
            "id,ticket_id,author_id,author_role,public,type,body,html_body,created_at\n"
            "1,7,11,end-user,true,Comment,Hi,<p>Hi</p>,2025-03-14T09:00:00Z\n"
            "2,7,12,agent,false,Comment,Stall them,x,2025-03-14T09:01:00Z\n"
            "3,7,12,agent,,Comment,Stall them,x,2025-03-14T09:01:00Z\n"
            "4,7,13,admin,TRUE,Comment,Hello,<p>Hello</p>,2025-03-14T10:02:00+01:00\n"
            "5,7,11,end-user,,Comment,Bye,<p>Bye</p>,2025-03-14T09:03:00Z\n",
            id="Zendesk",
        ),
        pytest.param(
            "conversation_id,part_type,author.type,author.name,created_at,body\n"
            "7,comment,lead,Ada,1741942800,Hi\n"
            "7,note,admin,Sam,1741942801,<p>Stall them</p>\n"
            "7,note_and_reopen,admin,Sam,1741942802,<p>Stall them</p>\n"
            "7,assignment,bot,Fin,1741942803,Assigned to Sam\n"
            "7,comment,admin,Sam,1741942804,<p>Hello</p>\n"
            "7,snoozed,admin,Sam,1741942805,\n"
            "7,assign_and_reopen,user,Ada,1741942806,Bye\n",
            id="Intercom",
        ),
        pytest.param(
            "id,conversation_id,message_type,private,sender_type,sender_id,content\n"
            "1,7,0,f,Contact,1,Hi\n2,7,2,f,,,Assigned to Sam\n3,7,1,t,User,1,Stall them\n"
            "4,7,1,f,User,1,Hello\n5,7,0,f,Contact,1,Bye\n",
            id="Chatwoot's database",
        ),
        pytest.param(
            "conversation_id,message_type,private,content\n7,incoming,false,Hi\n"
            "7,activity,false,Resolved\n7,outgoing,true,Stall\n7,outgoing,false,Hello\n"
            "7,incoming,,Bye\n",
            id="Chatwoot with no senders",
        ),
        pytest.param(
            "conversation_id,sender_type,content\n7,Contact,Hi\n7,User,Hello\n7,Contact,Bye\n",
            id="Chatwoot with no types",
        ),
        pytest.param(
            "ticket,direction,role,text\n7,inbound,customer,Hi\n7,inbound,agent,Hello\n"
            "7,inbound,customer,Bye\n",
            id="a direction that is the ticket's",
        ),
    ],
)
def test_a_desk_export_gives_what_the_customer_saw(content):
    assert turns(read("a.csv", content)) == [EXCHANGE]


def test_a_direction_that_is_the_tickets_gives_no_roles():
    content = "ticket,direction,author,text\n7,outbound,Sam,Hello\n7,outbound,Ada,My card is 4111\n"
    assert "--assistant" in refusal("a.csv", content)
    assert replies(read("a.csv", content, assistant=("Sam",))) == ["Hello"]


@pytest.mark.parametrize(
    ("option", "sent", "note"),
    [("private", "", "yes"), ("public", "1", "0"), ("private", "Public", "Internal note")],
)
def test_notes_under_another_name(option, sent, note):
    content = f"chat,who,text,seen\n1,user,Hi,{sent}\n1,agent,Stall,{note}\n1,agent,Hello,{sent}\n"
    corpus = read("a.csv", content, **{option: "seen"})
    assert (turns(corpus), dropped(corpus)) == ([GREETING], {"private notes": 1})


def test_an_unclear_mark_is_refused():
    assert "line 2: cannot tell whether" in refusal("a.csv", "chat,who,text,public\n1,agent,Hi,2\n")


class TestTimes:
    def export(self, times, order=(2, 1, 0)):
        rows = [f'1,"{times[n]}",{",".join(EXCHANGE[n])}\n' for n in order]
        return "chat,created_at,role,text\n" + "".join(rows)

    @pytest.mark.parametrize(
        "times",
        [
            ("9", "10", "11.5"),
            ("2025-03-14 09:00:00 UTC", "2025-03-14 11:01 +02:00", "2025-03-14T09:02"),
            ("28/02/2025 9:00", "01/03/2025, 8:00", "01/03/2025 10:00"),
            ("2/28/25 11:00 AM", "2/28/25 1:00 PM", "3/1/25 9:00 AM"),
            ("31.12.2024", "01.01.2025", "02.01.2025"),
            ("Feb 28, 2025 9:00pm CET", "Mar 1, 2025 9:00am CET", "Apr 1, 2025 9:00am CET"),
            ("2025年3月9日 09:00", "2025年3月10日 9:00", "2025年3月10日 10:00"),
            ("23:58", "23:59", "00:01"),
        ],
        ids=lambda times: times[0],
    )
    @pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0)])
    def test_give_the_order(self, times, order):
        assert turns(read("a.csv", self.export(times, order))) == [EXCHANGE]

    @pytest.mark.parametrize("order", [(2, 1, 0), (0, 1, 2)])
    @pytest.mark.parametrize("second", ["2025-03-14 09:00", ""])
    def test_ties_and_gaps_follow_the_file(self, order, second):
        times = ("2025-03-14 09:00", second, "2025-03-14 09:01")
        assert turns(read("a.csv", self.export(times, order))) == [EXCHANGE]

    def test_a_date_and_a_time_in_two_columns(self):
        content = (
            "chat,date,time,role,text\n1,2025-03-15,08:00,agent,Hello\n1,2025-03-14,09:00,user,Hi\n"
        )
        assert turns(read("a.csv", content)) == [GREETING]

    def test_day_and_month_are_not_guessed(self):
        times = ("01/02/2025", "02/01/2025", "03/03/2025")
        assert "the day or the month first" in refusal("a.csv", self.export(times))
        assert turns(read("a.csv", self.export(times, (0, 1, 2)))) == [EXCHANGE]

    def test_an_unreadable_one_is_refused(self):
        assert "line 3: cannot read the time 'soon'" in refusal(
            "a.csv", self.export(("1", "soon", "3"))
        )


class TestTweets:
    HEADER = (
        ",tweet_id,author_id,inbound,created_at,text,response_tweet_id,in_response_to_tweet_id\n"
    )

    def export(self, *tweets):
        return self.HEADER + "".join(
            f"{id_},{id_},{author},{author != 'Shop'},"
            f"Fri Mar 14 09:{id_:02}:00 +0000 2025,{text},,{parent}\n"
            for id_, author, text, parent in tweets
        )

    def test_as_pandas_saves_them(self):
        content = self.export(
            (3, 90, "@Shop Bye", 2.0), (2, "Shop", "@90 Hello ^SK", 1.0), (1, 90, "@Shop Hi", "")
        )
        corpus = read("a.csv", content)
        assert (turns(corpus), corpus.conversations[0].customer) == ([EXCHANGE], "90")

    def test_each_customer_under_a_post_has_a_conversation(self):
        tweets = [(1, "Shop", "Sale!", 77), (2, 90, "When?", 1), (3, 91, "Hi", 1)]
        tweets += [(4, "Shop", "Hello", 3), (5, "Shop", "Today", 2), (6, "Shop", "At nine", 2)]
        content = self.export(*tweets, tweets[-1])
        chats = turns(read("a.csv", content))
        assert [[text for _, text in chat] for chat in chats] == [
            ["Sale!", "When?", "Today", "At nine"],
            ["Hi", "Hello"],
        ]

    def test_a_long_thread(self):
        rows = "".join(f"{n},{n % 2},Hi,{n - 1}\n" for n in range(1, 3000))
        assert len(read("a.csv", "id,inbound,text,parent_id\n" + rows).conversations) == 1

    def test_ids_that_cannot_be_followed(self):
        assert "circle" in refusal("a.csv", self.export((1, 90, "Hi", 2), (2, "Shop", "Hello", 1)))
        assert "was rounded" in refusal("a.csv", self.export((1, 90, "Hi", "1.23457E+18")))


@pytest.mark.parametrize(
    ("header", "rows", "customers"),
    [
        ("requester_id", ["1,agent,Hello,7", "2,user,Hi,8.0"], ["7", "8"]),
        ("user_id", ["1,agent,Hello,3", "1,user,Hi,7", "2,user,Hi,anonymous"], ["7", None]),
        ("topic", ["1,agent,Hello,x", "1,Ada,Hi,x", "2,Bob,Hi,x"], ["Ada", "Bob"]),
        ("topic", ["1,agent,Hello,x", "1,Kunde,Hi,x", "2,Kunde,Hi,x"], [None, None]),
    ],
)
def test_the_customer(header, rows, customers):
    corpus = read("a.csv", "\n".join([f"chat,author,text,{header}", *rows]))
    assert [chat.customer for chat in corpus.conversations] == customers


def test_tools_and_named_columns():
    content = "chat,who,text,brand,account,email\n1,user,Hi,,7,a@b.c\n1,tool,found,moss,,\n"
    corpus = read("a.csv", content, metadata=("brand",), customer="account")
    assert turns(corpus) == [[("user", "Hi"), ("tool", "found")]]
    assert (corpus.conversations[0].metadata, corpus.conversations[0].customer) == (
        {"brand": "moss"},
        "7",
    )

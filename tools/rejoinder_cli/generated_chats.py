"""Made-up chats at a department store's help desk, for `cache-demo`.

The phrases are model-written. Each chat is about one product, and every reply names it, so the
store of replies is large while one conversation needs little of it.
"""

import random

Chat = list[dict[str, str]]

# From the busiest department down.
_DEPARTMENTS = [
    "laptop, tablet, monitor, printer, keyboard, router",
    "sofa, armchair, wardrobe, bookcase, desk, mattress",
    "jacket, raincoat, sweater, dress, suit, scarf",
    "kettle, toaster, blender, microwave, oven, dishwasher",
    "bicycle, scooter, helmet, skateboard, treadmill, kayak",
    "lawnmower, greenhouse, barbecue, hammock, wheelbarrow, parasol",
    "guitar, piano, violin, trumpet, microphone, amplifier",
    "tent, backpack, lantern, compass, suitcase, telescope",
]
_PRODUCTS = ", ".join(_DEPARTMENTS).split(", ")
_KINDS = ["black", "white", "red", "blue", "green", "grey", "small", "large"]
_OPENINGS = ["", "Hello. ", "Hi, ", "Good morning. ", "Quick question: "]

# The customer's wordings, and the agent's.
_EXCHANGES = [
    (
        ["do you have the {} in stock?", "is the {} available?"],
        ["The {} is in stock.", "Yes, we have the {} in our warehouse."],
    ),
    (
        ["when would the {} arrive?", "how long does delivery of the {} take?"],
        ["The {} arrives within a week.", "We can deliver the {} in a few days."],
    ),
    (
        ["can I return the {}?", "I want to send the {} back."],
        ["You can return the {} within a month.", "I will e-mail you a return label for the {}."],
    ),
    (
        ["my {} came damaged.", "the {} is broken."],
        ["I am sorry about that. We will replace the {}.", "Please send me a photo of the {}."],
    ),
    (
        ["is there a warranty on the {}?", "how long is the {} guaranteed for?"],
        ["The {} has a two-year warranty.", "We repair the {} free for two years."],
    ),
    (
        ["how do I clean the {}?", "how should I look after the {}?"],
        ["Wipe the {} with a damp cloth.", "A care guide comes with the {}."],
    ),
    (
        ["can I pay for the {} in instalments?", "could I spread the cost of the {}?"],
        ["You can pay for the {} monthly.", "The {} can be paid for in three parts."],
    ),
    (
        ["can I collect the {} myself?", "could I pick up the {} at a shop?"],
        ["You can collect the {} tomorrow.", "I will have the {} waiting at your nearest shop."],
    ),
    (
        ["is the {} on sale?", "is there a discount on the {}?"],
        ["The {} is reduced this week.", "Members get a discount on the {}."],
    ),
    (
        ["please cancel my order for the {}.", "I no longer want the {}."],
        ["I have cancelled the {}.", "The {} is cancelled, and your refund is on its way."],
    ),
]


def generated_chats(count: int, seed: int, skew: float = 0) -> list[Chat]:
    """Products are asked about by Zipf's law with the exponent `skew`, so at 0 equally often."""
    chance = random.Random(seed)
    weights = [rank**-skew for rank in range(1, len(_PRODUCTS) + 1)]

    def chat(product: str) -> Chat:
        thing = f"{chance.choice(_KINDS)} {product}"
        messages: Chat = []
        for questions, replies in chance.sample(_EXCHANGES, chance.randint(3, 5)):
            asked = chance.choice(questions).format(thing)
            opening = "" if messages else chance.choice(_OPENINGS)
            messages.append({"role": "user", "content": opening + asked})
            messages.append({"role": "assistant", "content": chance.choice(replies).format(thing)})
        return messages

    products = chance.choices(_PRODUCTS, weights, k=count)
    return [chat(product) for product in products]

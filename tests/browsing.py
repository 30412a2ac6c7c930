"""What the tests of the web pages have in common."""

from contextlib import contextmanager

MARKUP = f'<img src="x" onerror="document.title = 1"><em>Yes</em> {"w" * 120}'
SHIPPED = '{"order": 48213, "status": "shipped", "carrier": "DHL", "eta": "Friday"}'
PHONE = {"width": 320, "height": 640}


@contextmanager
def strict_page(browser, origin="http://127.0.0.1:"):
    """Fails on a script's error, on anything that the policy blocks, and on a request elsewhere."""
    faults = []

    def on_console(line):
        if "Failed to load" not in line.text:  # Tests cause failed requests on purpose.
            faults.append(line.text)

    def on_request(request):
        if not request.url.startswith(origin):
            faults.append(request.url)

    page = browser.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", on_console)
    page.on("request", on_request)
    yield page
    page.close()
    assert faults == []


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def send(page, text, speaker="Customer"):
    page.get_by_role("radio", name=speaker).check()
    page.get_by_label("Your message").fill(text)
    press(page, "Send")


def set_variable(page, name, value):
    press(page, "Add variable")
    page.keyboard.type(f"{name}\n{value}")


def suggestions(page):
    return page.get_by_role("group", name="Suggested replies").locator("bdi")


def turns(page):
    return page.get_by_role("log").locator("bdi")


def is_tidy(page):
    """No text has become an element, and nothing scrolls sideways."""
    boxes = "[...document.querySelectorAll('html, dialog, .card, .log, .details')]"
    is_wide = page.evaluate(f"{boxes}.some((box) => box.scrollWidth > box.clientWidth)")
    return not is_wide and not page.locator("img, em").count()

"""A damaged store says so, and a backup repairs it."""

import os
from contextlib import closing

import httpx
import pytest

from harness import ADMIN_TOKEN
from rejoinder.errors import ServiceError
from rejoinder_cli.admin import Admin
from shops import RETURNS, SALE, SHOP, Shop


@pytest.fixture
def shop(stack, small_faq_release, tmp_path):
    shop = Shop(stack, small_faq_release, tmp_path)
    shop.publish(*SHOP)
    return shop


def flip_a_bit(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


@pytest.mark.parametrize("harm", [flip_a_bit, lambda path: os.truncate(path, 9), os.unlink])
def test_damage_to_any_value_shows_and_a_publish_repairs_it(shop, harm):
    shop.add(SALE, examples=["Any sale?"])
    backup, live = shop.pull(), shop.server.release()
    for number, key in enumerate(path.relative_to(backup) for path in backup.glob("*/*")):
        harm(shop.store / key)
        with pytest.raises(httpx.HTTPError):  # a refusal, or an answer that is cut short
            shop.http.get(f"/{key}").raise_for_status()
        assert shop.server.metric("rejoinder_server_damaged_blobs") > number
    assert "missing or damaged" in shop.http.get("/readyz").json()["problem"]
    assert shop.server.publish(backup).repairs == []
    assert shop.http.get("/readyz").json() == {"status": "ready", "release": live, "problem": None}
    shop.pull()  # which checks every hash


def test_a_lost_edit_log_is_recovered_from_the_overlay_and_a_backup(shop, stack):
    kept = shop.add(SALE, examples=["Any sale?"])["id"]
    backup = shop.pull()
    later = shop.add("We wrap gifts.", metadata={"new": 1})["id"]
    shop.change("hours", text="At ten.")
    shop.change("parking", removed=True)
    for segment in shop.http.get("/backup").json()["log"]:
        (shop.store / "private" / segment).unlink()

    restarted = stack.server(shop.store)
    assert "publish" in restarted.admin.get("/replies").json()["detail"]
    assert restarted.admin.get("/readyz").json()["status"] == "damaged"
    assert "recovered" in restarted.publish(backup).repairs[0]
    expected = {kept: SALE, later: "We wrap gifts.", "hours": "At ten.", "returns": RETURNS.text}
    assert shop.offered(*SHOP) == expected
    assert restarted.admin.get(f"/replies/{kept}").json()["examples"] == ["Any sale?"]
    assert restarted.admin.get(f"/replies/{later}").json()["metadata"] == {"new": 1}


def test_a_backup_replaces_a_pointer_that_was_cut_short(shop):
    added, backup = shop.add(SALE)["id"], shop.pull()
    os.truncate(shop.store / "pointer.json", 100)
    assert shop.http.get("/readyz").json()["status"] == "damaged"
    with closing(Admin(shop.server.url, ADMIN_TOKEN)) as admin:
        with pytest.raises(ServiceError, match="pointer is damaged"):
            admin.change([added], removed=True)
        assert admin.has_release()  # so that `publish --if-empty` does not drop the edits
        assert "pointer" in admin.publish(backup, lambda _: None)[0].repairs[0]
    assert shop.offered() == {added: SALE}

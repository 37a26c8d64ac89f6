"""Fetching COCO, against a loopback server with the real site's layout."""

import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import TINY, blob, cli, coco_json, error_of
from tf_stamps import StampError, photos
from tf_stamps.config.stamps import Filters
from tf_stamps.data import fetching

ARCHIVE = f"/{fetching.ARCHIVE}"


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.requests.append((self.path, start))
        faults = self.server.faults.get(self.path)
        fault = faults.pop(0) if faults else None
        if fault == "busy" or self.path not in self.server.files:
            return self.send_error(503 if fault else 404)
        content = self.server.files[self.path][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        return self.wfile.write(
            {"cut": content[:70_000], "junk": content[::-1]}.get(fault, content)
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch, tmp_path):
    train = coco_json(["a.jpg", "small.jpg", "dog.jpg", "../escape.jpg"], name="pizza")
    train["annotations"][1]["segmentation"] = [[9, 9, 12, 9, 12, 12]]
    train["annotations"][2]["category_id"] = 5
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("annotations/instances_train2017.json", json.dumps(train))
        validation = coco_json(["b.jpg"], name="pizza")
        members.writestr("annotations/instances_val2017.json", json.dumps(validation))
        members.writestr("../../escape", bytes(400_000))
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.requests, server.faults = [], {}
        server.files = {
            ARCHIVE: archive.getvalue(),
            "/train2017/a.jpg": photos.encoded(blob(0)[0], ".jpg"),
            "/val2017/b.jpg": photos.encoded(blob(1)[0], ".jpg"),
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("TF_STAMPS_COCO_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TF_STAMPS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(fetching._download.retry, "sleep", lambda _: None)
        yield server
        server.shutdown()


def fetch():
    return fetching.fetch_coco("pizza", Filters(), print)


def test_the_trainer_fetches_only_usable_photos_and_only_once(site, capsys, tmp_path):
    assert not cli("train-mask", "--class", "pizza", "--config", TINY, "--steps", 1)
    remarks = capsys.readouterr().err
    assert "about 250 MB" in remarks and "Fetching 2 photos" in remarks
    assert "1 for training and 1 for validation" in remarks and "1 dropped: too small" in remarks
    fetch()
    assert sorted(path for path, _ in site.requests) == sorted(site.files)
    assert not list(tmp_path.rglob("escape*"))


def test_an_interrupted_download_continues(site):
    site.faults = {ARCHIVE: ["cut"] * 4, "/val2017/b.jpg": ["busy", "busy"]}
    with pytest.raises(StampError, match="again to continue"):
        fetch()
    assert not list(Path("cache").rglob("*.json"))
    assert sum(a.photo is not None and a.photo.exists() for a in fetch()) == 2
    starts = [start for path, start in site.requests if path == ARCHIVE]
    assert len(starts) == 5 and starts == sorted(set(starts))


@pytest.mark.parametrize("path", [ARCHIVE, "/train2017/a.jpg"])
def test_a_damaged_download_is_never_kept(site, path):
    site.faults = {path: ["junk"]}
    with pytest.raises(StampError, match="damaged"):
        fetch()
    assert not list(Path("cache").rglob("*a.jpg*")) and not list(Path("cache").rglob("*zip*"))
    assert fetch()[0].photo.read_bytes() == site.files["/train2017/a.jpg"]


def test_offline_one_line_says_to_pass_data(site, capsys):
    site.shutdown()
    site.server_close()
    assert "pass --data" in error_of(capsys, "train-mask", "--class", "pizza")

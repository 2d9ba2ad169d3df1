"""`hf:NAME`, from a folder, from a hub on loopback, and from the real one."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import numpy as np
import pytest

from knobwise.errors import InputError
from knobwise.text.vectors import default_vectors, describe_vectors, hub, vector_source

PIECES = ["[PAD]", "[UNK]", "play", "##ing", "cat"]
TABLE = np.random.default_rng(0).normal(3, 2, (len(PIECES), 6)).astype(np.float32)
CENTRED = TABLE - TABLE.mean(axis=0)
STANDARD = CENTRED * 0.25 / CENTRED.std()
VOCABULARY = ["", "playing", "猫", "Cat"]


def save_table(folder, table, name="bert.embeddings.word_embeddings.weight"):
    from safetensors.numpy import save_file

    save_file({"bert.pooler.weight": table[:2] * 0, name: table}, folder / "model.safetensors")


@pytest.fixture
def model(tmp_path):
    from tokenizers import Tokenizer, models, normalizers

    folder = tmp_path / "tiny"
    folder.mkdir()
    ids = {piece: number for number, piece in enumerate(PIECES)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.enable_padding(length=8)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps({"hidden_size": 6}))
    save_table(folder, TABLE)
    return folder


@pytest.fixture
def server(model, tmp_path, monkeypatch):
    """A hub that has the model `lab/tiny`, and keeps a list of its requests."""
    from huggingface_hub import constants

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append((self.command, self.path.rpartition("/")[2]))
            path = model / unquote(self.path).split("/", 5)[-1]
            known = self.path.startswith("/lab/tiny/resolve/") and path.is_file()
            content = path.read_bytes() if known else b""
            self.send_response(200 if known else 404)
            self.send_header("X-Repo-Commit", "c" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def disconnect(server):
    server.shutdown()
    server.server_close()


def assert_tiny(rows, tolerance=1e-6):
    assert rows.found.tolist() == [False, True, False, True]
    expected = [STANDARD[2:4].mean(axis=0), STANDARD[4]]
    np.testing.assert_allclose(rows.vectors, expected, atol=tolerance)


def test_a_word_is_the_mean_of_its_standardised_pieces(model, monkeypatch):
    monkeypatch.setattr(hub, "_ROWS_AT_ONCE", 3)
    source = vector_source("hf:tiny", model.parent)
    assert (source.name, source.width) == ("hf:tiny", 6)
    assert_tiny(source.rows(VOCABULARY))
    assert source.rows(["", "猫"]).vectors.shape == (0, 6)
    assert describe_vectors("hf:tiny", model.parent)["first_words"] == PIECES


def test_weights_in_bfloat16(model):
    import torch
    from safetensors.torch import save_file

    save_file({"wte.weight": torch.tensor(TABLE).bfloat16()}, model / "model.safetensors")
    assert_tiny(vector_source("hf:tiny", model.parent).rows(VOCABULARY), tolerance=0.01)


def test_a_byte_level_model_gives_the_word_that_follows_a_space(model):
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({"?": 0, "cat": 1, "Ġcat": 2}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.save(str(model / "tokenizer.json"))
    rows = vector_source("hf:tiny", model.parent).rows(["", "cat"])
    np.testing.assert_allclose(rows.vectors, STANDARD[[2]], atol=1e-6)


def test_the_identity_follows_the_content(model):
    before = vector_source("hf:tiny", model.parent).identity
    save_table(model, TABLE * 2)
    assert vector_source("hf:tiny", model.parent).identity != before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.safetensors").unlink(), "has no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("x"), "cannot give word vectors"),
        (lambda folder: (folder / "tokenizer.json").write_text("{"), "cannot give word vectors"),
        (lambda folder: save_table(folder, TABLE, "conv.weight"), "no table of token embeddings"),
        (lambda folder: save_table(folder, TABLE[:3]), "more tokens than the table has rows"),
        (lambda folder: save_table(folder, TABLE * 0), "all alike"),
    ],
)
def test_a_model_with_no_usable_table_is_refused(model, damage, message):
    damage(model)
    with pytest.raises(InputError, match=message):
        vector_source("hf:tiny", model.parent).rows(VOCABULARY)


def test_planning_leaves_the_weights_on_the_hub_and_the_cache_works_offline(server, model, capfd):
    source = vector_source("hf:lab/tiny", model)
    assert server.requests == []
    assert (source.identity, source.width) == (vector_source("hf:.", model).identity, 6)
    assert ("GET", "model.safetensors") not in server.requests
    assert_tiny(source.rows(VOCABULARY))
    assert {name for _, name in server.requests} == {path.name for path in model.iterdir()}
    assert capfd.readouterr() == ("", "")

    disconnect(server)
    offline = vector_source("hf:lab/tiny", model)
    assert offline.identity == source.identity
    assert_tiny(offline.rows(VOCABULARY))


def test_offline_with_no_cache_names_the_alternatives(server, model):
    disconnect(server)
    with pytest.raises(InputError, match=r"could not be downloaded.*`random` or `trained`"):
        vector_source("hf:lab/tiny", model).rows(VOCABULARY)


@pytest.mark.usefixtures("server")
@pytest.mark.parametrize(
    ("name", "message"),
    [("lab/tyni", "Check the spelling"), ("a/b/c", "neither a folder"), ("", "neither a folder")],
)
def test_a_wrong_name(model, name, message):
    with pytest.raises(InputError, match=message):
        vector_source(f"hf:{name}", model).rows(VOCABULARY)


@pytest.mark.usefixtures("network")
@pytest.mark.parametrize("words", [("good", "great", "tuesday"), ("狗", "猫", "الثلاثاء")])
def test_the_default_models_put_like_words_together(tmp_path, words):
    source = vector_source(default_vectors(words), tmp_path)
    rows = source.rows(["", *words])
    assert rows.vectors.shape == (3, source.width)
    unit = rows.vectors / np.linalg.norm(rows.vectors, axis=1, keepdims=True)
    assert unit[0] @ unit[1] > unit[0] @ unit[2] + 0.1

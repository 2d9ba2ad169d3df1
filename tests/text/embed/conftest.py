import shutil

import pytest

from tests.exported.making import FILLERS, TOPICS
from tests.text.vectors.conftest import cache  # noqa: F401


def build_encoder(folder, words):
    """A BERT of one random layer that knows these words, with every kind of module."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules
    from transformers import BertConfig, BertModel, BertTokenizer

    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    ids = {word: number for number, word in enumerate([*special, *words])}
    sizes = {"hidden_size": 32, "intermediate_size": 8, "max_position_embeddings": 16}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(ids), num_hidden_layers=1, num_attention_heads=2, **sizes)
    BertModel(config).save_pretrained(bare := folder.with_name("bare"))
    BertTokenizer(vocab=ids, model_max_length=16).save_pretrained(bare)
    later = [modules.Pooling(32), modules.Dense(32, 30), modules.Normalize()]
    encoder = SentenceTransformer(modules=[modules.Transformer(str(bare)), *later], device="cpu")
    encoder.save(str(folder), create_model_card=False)
    return folder


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    words = [*" ".join(TOPICS.values()).split(), *FILLERS]
    return build_encoder(tmp_path_factory.mktemp("encoder") / "tiny", words)


@pytest.fixture
def model(_built, tmp_path):
    """The folder of a tiny encoder, which the test may change."""
    return shutil.copytree(_built, tmp_path / "tiny")

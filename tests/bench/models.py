"""The models that are checked and timed. To add one, add a row to MODELS."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sessions import (
    Arrays,
    Session,
    Step,
    bert_tokens,
    detect_speech,
    each_of,
    generate_32_tokens,
    gpt2_token,
    noise,
    spectrogram,
    speech_chunks,
    whisper_tokens,
)
from sklearn.datasets import load_digits
from sources import (
    CACHE,
    Source,
    converted_by,
    hub_file,
    package_file,
    pytorch_export,
    random_forest,
    with_any_batch,
)


@dataclass(frozen=True)
class Model:
    name: str
    source: Source
    timed_inputs: Arrays
    session: Session
    """Checked after the timed inputs, in the same loaded model."""
    stage_start: str | None = None
    """For a model that amplifies rounding errors: the op before which it is cut into stages."""

    def checked_runs(self, step: Step) -> None:
        step(self.timed_inputs)
        self.session(step)

    def fetch(self) -> Path:
        file = CACHE / "models" / self.name / "model.onnx"
        if not file.exists():
            # The folder is renamed, since the weights may be in a second file.
            partial = file.parent.with_suffix(".partial")
            for folder in (partial, file.parent):
                shutil.rmtree(folder, ignore_errors=True)
            partial.mkdir(parents=True)
            self.source(partial / file.name)
            partial.rename(file.parent)
        return file


def exported(name: str, exporter: str, timed_inputs: Arrays, session: Session) -> Model:
    return Model(name, pytorch_export(name, exporter), timed_inputs, session)


def digits(count: int) -> Arrays:
    return {"X": load_digits().data[-count:].astype(np.float32)}


IMAGE = noise(1, 3, 224, 224)
OTHER_IMAGES = each_of(noise(3, 3, 224, 224), noise(2, 3, 161, 250))
SENTENCES = each_of(
    bert_tokens(2),
    bert_tokens(7),
    bert_tokens(33, 12),
    bert_tokens(5, 61, 40),
    bert_tokens(16, 3, 9, 16, 11, 2, 14, 7),
    bert_tokens(512, 200),
    bert_tokens(128),
)
MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_FLOAT32 = Model("minilm", hub_file(MINILM, "onnx/model.onnx"), bert_tokens(128), SENTENCES)
SILERO = package_file("silero-vad", "6.3", "silero_vad/data", "silero_vad.onnx")
RESNET50 = exported("resnet50", "torchscript", IMAGE, each_of())
DISTILGPT2 = exported("distilgpt2", "dynamo", gpt2_token(cached=127), generate_32_tokens)

MODELS = [
    RESNET50,
    Model("resnet50_batch8", with_any_batch(RESNET50.fetch), noise(8, 3, 224, 224), each_of()),
    Model(
        "resnet50_float16",
        converted_by("convert_to_float16.py", RESNET50.fetch),
        {name: image.astype(np.float16) for name, image in IMAGE.items()},
        each_of(),
    ),
    MINILM_FLOAT32,
    Model(
        "minilm_float16",
        converted_by("convert_to_float16.py", MINILM_FLOAT32.fetch),
        bert_tokens(128),
        each_of(),
    ),
    exported("mobilenetv2", "torchscript", IMAGE, OTHER_IMAGES),
    exported("efficientnet_b0", "dynamo", IMAGE, OTHER_IMAGES),
    exported(
        "unet",
        "torchscript",
        noise(1, 3, 256, 256),
        each_of(noise(2, 3, 64, 96), noise(1, 3, 75, 101)),
    ),
    exported("bert", "dynamo", bert_tokens(128), each_of(bert_tokens(7), bert_tokens(5, 61, 40))),
    exported("vit", "torchscript", IMAGE, each_of(noise(2, 3, 224, 224))),
    DISTILGPT2,
    Model(
        "distilgpt2_4bit",
        converted_by("quantize_weights.py", DISTILGPT2.fetch),
        DISTILGPT2.timed_inputs,
        generate_32_tokens,
    ),
    Model(
        "whisper_encoder",
        pytorch_export("whisper_encoder", "torchscript"),
        spectrogram(10),
        each_of(spectrogram(3, 30)),
        stage_start="LayerNormalization",
    ),
    exported(
        "whisper_decoder",
        "dynamo",
        whisper_tokens(1, 16, 1500),
        each_of(whisper_tokens(1, 1, 1500), whisper_tokens(3, 9, 200)),
    ),
    Model("silero_vad", SILERO, speech_chunks(16000)[0], detect_speech),
    exported(
        "lstm", "torchscript", noise(1, 100, 128), each_of(noise(4, 37, 128), noise(1, 1, 128))
    ),
    Model(
        "minilm_int8",
        hub_file(MINILM, "onnx/model_quantized.onnx"),
        bert_tokens(128),
        SENTENCES,
        stage_start="DynamicQuantizeLinear",
    ),
    Model("forest", random_forest(zipmap=False), digits(500), each_of(digits(1))),
    Model("forest_zipmap", random_forest(zipmap=True), digits(500), each_of(digits(1))),
]

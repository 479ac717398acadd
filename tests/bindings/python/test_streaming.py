"""Sessions on models that stream: Silero's voice detector, and decoders with a KV cache."""

import runpy
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from support import ROOT, assert_same

import opdock

speech_chunks = runpy.run_path(str(ROOT / "tests/bench/sessions.py"))["speech_chunks"]

HEADS, WIDTH = 2, 8

# Each appends k and v, of shape [1, heads, 1, width], to the cache, and attends to it with q.
ATTENTIONS = {
    "Concat": """
        keys = Concat<axis = 2>(past_keys, k)
        values = Concat<axis = 2>(past_values, v)
        turned = Transpose<perm = [0, 1, 3, 2]>(keys)
        scores = MatMul(q, turned)
        shares = Softmax<axis = -1>(scores)
        y = MatMul(shares, values)""",
    "Attention": 'y, keys, values = Attention<scale = 1.0>(q, k, v, "", past_keys, past_values)',
    "GroupQueryAttention": """
        flat = Constant<value_ints = [1, 1, -1]>()
        flat_q = Reshape(q, flat) flat_k = Reshape(k, flat) flat_v = Reshape(v, flat)
        length = Shape<start = 2, end = 3>(past_keys)
        last = Cast<to = 6>(length)
        one = Constant<value = int32[1] {1}>()
        total = Add(last, one)
        y, keys, values = com.microsoft.GroupQueryAttention
            <num_heads = 2, kv_num_heads = 2, scale = 1.0>
            (flat_q, flat_k, flat_v, past_keys, past_values, last, total)""",
}


@pytest.fixture(scope="module")
def silero():
    command = [ROOT / "scripts/fetch-package-data", "silero-vad", "6.3", "silero_vad/data"]
    return Path(subprocess.check_output(command, text=True).rstrip("\n"), "silero_vad.onnx")


def voice_detector(model):
    return model.session({"stateN": "state"}, initial={"state": np.zeros((2, 1, 128))})


@pytest.mark.parametrize("rate", [16000, 8000])
def test_silero_matches_onnx_runtime(each_runtime, silero, rate):
    peer = pytest.importorskip("onnxruntime").InferenceSession(silero)
    chunks = speech_chunks(rate) * 3
    window, probability = np.empty_like(chunks[0]["input"]), np.empty((1, 1), np.float32)
    session = voice_detector(each_runtime.load(silero))
    session.bind_input("input", window)
    session.bind_input("sr", np.array(rate))
    session.bind_output("output", probability)
    state, probabilities = chunks[0]["state"], []
    for chunk in chunks:
        expected, state = peer.run(["output", "stateN"], chunk | {"state": state})
        window[:] = chunk["input"]
        session.run()
        np.testing.assert_allclose(probability, expected, rtol=1e-3, atol=1e-4)
        np.testing.assert_allclose(session.state("state"), state, rtol=1e-3, atol=1e-4)
        probabilities.append(probability.item())
    assert min(probabilities) < 0.1
    assert max(probabilities) > 0.5


def test_sixteen_threads_get_their_single_threaded_results(runtime, silero):
    chunks = speech_chunks(16000)
    model = runtime.load(silero)
    all_ready = threading.Barrier(16)

    def stream(start, wait):
        session = voice_detector(model)
        wait()
        feeds = ({"input": chunk["input"], "sr": 16000} for chunk in chunks[start:] + chunks)
        outputs = [session.run(feed)["output"].item() for feed in feeds]
        return outputs, session.state("state").tolist()

    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(stream, range(16), [all_ready.wait] * 16))
    assert together == [stream(start, lambda: None) for start in range(16)]


class Decoder:
    """A session, beside the tokens that its cache should hold."""

    def __init__(self, session, history):
        self.session = session
        self.history = history

    def generate(self, count, random):
        for _ in range(count):
            q, k, v = random.standard_normal((3, 1, HEADS, 1, WIDTH), np.float32)
            self.history.append((k, v))
            keys, values = (np.concatenate(part, 2) for part in zip(*self.history, strict=True))
            shares = np.exp(q.astype(np.float64) @ keys.swapaxes(2, 3))
            expected = shares / shares.sum(-1, keepdims=True) @ values
            (y,) = self.session.run({"q": q, "k": k, "v": v}).values()
            np.testing.assert_allclose(y.ravel(), expected.ravel(), rtol=1e-4, atol=1e-5)
        assert_same(self.session.state("past_keys"), keys)
        assert_same(self.session.state("past_values"), values)

    def truncate(self, length):
        del self.history[length:]
        for state in self.session.states:
            self.session.truncate(state.name, -2, length)


@pytest.mark.parametrize("attention", ATTENTIONS)
def test_a_kv_cache_grows_and_is_truncated_and_cloned(each_runtime, attention):
    token, cache = f"float[1, {HEADS}, 1, {WIDTH}]", f"float[1, {HEADS}, past, {WIDTH}]"
    decoder = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>
        g ({token} q, {token} k, {token} v, {cache} past_keys, {cache} past_values)
            => (y, keys, values) {{ {ATTENTIONS[attention]} }}""")
    session = opdock.Session(each_runtime.load(decoder.SerializeToString()))
    for name in ("keys", "values"):
        session.carry(name, f"past_{name}", np.empty((1, HEADS, 0, WIDTH)))
    random = np.random.default_rng(0)
    first = Decoder(session, [])
    first.generate(70, random)
    first.truncate(40)
    second = Decoder(session.clone(), list(first.history))
    for _ in range(3):
        first.generate(5, random)
        second.generate(30, random)
    second.truncate(0)
    second.generate(3, random)
    first.generate(1, random)

"""Einsum against NumPy, and Attention and RotaryEmbedding against ONNX's reference."""

import numpy as np
import pytest
from model_runs import assert_close
from onnx.reference import ReferenceEvaluator
from single_nodes import Free, normal, single


def assert_as_reference(model, last_output=None):
    """`last_output` stands in for the reference's."""
    got = model.run()
    wanted = ReferenceEvaluator(str(model.path)).run(None, model.save())
    if last_output is not None:
        wanted[-1] = last_output
    for ours, theirs in zip(got, wanted, strict=True):
        assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("b a, a C", [(2, 3), (3, 4)]),
        ("...ij,...jk", [(5, 1, 2, 3), (4, 3, 6)]),
        ("i...i->...i", [(3, 2, 4, 3)]),
        ("iji,jkk", [(3, 2, 3), (2, 4, 4)]),
        ("iii->i", [(3, 3, 3)]),
        ("i,j,->ji", [(2,), (3,), ()]),
        ("ab,bcx,cd,da->b", [(2, 3), (3, 4, 6), (4, 5), (5, 2)]),
        ("abcdef,edcbaf->cadbe", [(2, 3, 4, 5, 6, 7), (6, 5, 4, 3, 2, 7)]),
        ("ij,jk->ik", [(2, 0), (0, 3)]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_einsum(tmp_path, equation, shapes, dtype):
    arrays = [np.asarray(5 * normal(*shape)).astype(dtype) for shape in shapes]
    inputs = [Free(array, "".join("z.abcdef"[length] for length in array.shape)) for array in arrays]
    got = single(tmp_path, "Einsum", *inputs, equation=equation).run()[0]
    assert_close(got, np.einsum(equation, *arrays), 1e-5 if dtype == np.float32 else 0)


@pytest.mark.parametrize(
    ("equation", "words"),
    [
        ("ij", "a term for each input"),
        ("ij,jk,kl", "a term for each input"),
        ("ijk,jk", "input 0 has 2 dimensions, and its term 3"),
        ("i1,jk", "only letters and one ellipsis"),
        ("ij,jk->iz", "be in an input"),
        ("ij,jk->ii", "there once"),
        ("ij,jk-", "not part of"),
        ("ij,kj", "lengths of one letter"),
    ],
)
def test_bad_equations(tmp_path, equation, words):
    single(tmp_path, "Einsum", Free(normal(2, 3)), Free(normal(3, 4)), equation=equation).assert_refused(
        words
    )


QUERY = Free(normal(2, 6, 5, 8), "n.l.")
KEY = Free(normal(2, 2, 7, 8), "n.s.")
VALUE = Free(normal(2, 2, 7, 3), "n.s.")


@pytest.mark.parametrize("stage", [0, 2, 3])
def test_attention_with_a_past(tmp_path, stage):
    past = [Free(normal(2, 2, 4, width), "n.p.") for width in (8, 3)]
    attributes = {"qk_matmul_output_mode": stage, "is_causal": int(stage == 3)}
    mask = Free(normal(2, 6, 5, 11), "n.lt")
    operands = QUERY, KEY, VALUE, mask, *past
    model = single(tmp_path, "Attention", *operands, opset=23, outputs=4, **attributes)
    if stage == 2:  # which the reference of ONNX 1.21 leaves without the mask, unless there is a cap
        keys = np.concatenate([past[0].array, KEY.array], 2)
        assert_as_reference(model, scores_of(QUERY.array, keys) + mask.array)
    else:
        assert_as_reference(model)


def scores_of(q, k):
    return q @ np.repeat(k, q.shape[1] // k.shape[1], 1).swapaxes(2, 3) / np.sqrt(np.float32(q.shape[3]))


def attended(scores, is_seen):
    weights = np.where(is_seen, np.exp(scores), 0)
    return weights / np.maximum(weights.sum(3, keepdims=True), 1e-30) @ np.repeat(VALUE.array, 3, 1)


def test_a_cap_does_not_uncover_hidden_keys(tmp_path):
    mask = normal(5, 7) > -0.5
    model = single(
        tmp_path, "Attention", QUERY, KEY, VALUE, Free(mask, "ls"), opset=23, softcap=0.5, is_causal=1
    )
    capped = np.tanh(2 * scores_of(QUERY.array, KEY.array)) / 2
    assert_close(model.run()[0], attended(capped, np.tril(mask)))


def test_causal_queries_end_with_the_counted_keys(tmp_path):
    counts = np.array([6, 3])
    operands = QUERY, KEY, VALUE, None, None, None, Free(counts, "n")
    is_seen = np.arange(7) <= np.arange(-5, 0)[:, None] + counts[:, None, None, None]
    got = single(tmp_path, "Attention", *operands, opset=24, is_causal=1).run()[0]
    assert_close(got, attended(scores_of(QUERY.array, KEY.array), is_seen))


@pytest.mark.parametrize(("stage", "cap", "is_causal"), [(1, 2.0, 0), (1, 0.0, 1), (2, 2.0, 1)])
def test_scores_whose_meaning_changed_within_an_opset_are_refused(tmp_path, stage, cap, is_causal):
    attributes = {"qk_matmul_output_mode": stage, "softcap": cap, "is_causal": is_causal}
    model = single(tmp_path, "Attention", QUERY, KEY, VALUE, opset=23, outputs=4, **attributes)
    model.assert_refused("one meaning up to ONNX 1.21")


def test_attention_with_joined_heads(tmp_path):
    operands = [Free(normal(2, 5, width), "nl.") for width in (16, 8, 6)]
    attributes = {"q_num_heads": 4, "kv_num_heads": 2, "is_causal": 1, "scale": 0.3}
    assert_as_reference(single(tmp_path, "Attention", *operands, opset=23, **attributes))


def test_attention_with_a_short_mask_and_counts_of_keys(tmp_path):
    mask = Free(normal(2, 1, 5, 6) > -1, "n.lm")
    counts = Free(np.array([4, 7]), "n")
    assert_as_reference(single(tmp_path, "Attention", QUERY, KEY, VALUE, mask, None, None, counts, opset=24))


def test_a_query_that_sees_no_key_gives_zeros(tmp_path):
    mask = np.tril(np.ones((5, 7), bool), -1)
    got = single(tmp_path, "Attention", QUERY, KEY, VALUE, Free(mask, "ls"), opset=23).run()[0]
    assert not got[:, :, 0].any()
    assert_close(got[:, :, 1], VALUE.array[:, :, 0].repeat(3, axis=1))


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("rotated", [4, 8])
def test_rotary_embedding(tmp_path, interleaved, rotated):
    angles = normal(2, 5, rotated // 2)
    caches = Free(np.cos(angles), "nl."), Free(np.sin(angles), "nl.")
    attributes = {"interleaved": interleaved, "rotary_embedding_dim": rotated}
    assert_as_reference(single(tmp_path, "RotaryEmbedding", QUERY, *caches, opset=23, **attributes))


def test_rotary_embedding_by_positions(tmp_path):
    angles = normal(9, 4)
    positions = np.array([[0, 1, 2, 3, 4], [8, 3, 3, 0, 5]])
    operands = Free(normal(2, 5, 24)), np.cos(angles), np.sin(angles), positions
    assert_as_reference(single(tmp_path, "RotaryEmbedding", *operands, opset=23, num_heads=3))

"""Writes corpus/onnx/form_*.onnx: a small valid model for each form that the importer reads.

Run it after adding one. The fuzzer starts from them, and tests/faults/test_models.c refuses each allocation
of their loading in turn.
"""

from pathlib import Path

import numpy as np
import onnx.parser
from onnx import helper, numpy_helper

IMAGE = "float[n, 2, h, w] x"
SEQUENCE = "float[n, t, 4] x"
LOCAL = '<domain: "local", opset_import: ["" : 17, "local" : 1]>'


def weights(*shape):
    return np.linspace(0.1, 1, np.prod(shape), dtype=np.float32).reshape(shape)


def model(opset, inputs, nodes, functions="", **constants):
    """Its outputs are y and, if the nodes make one, z. A list among the constants is of int64."""
    outputs = "y, z" if "z =" in nodes else "y"
    imports = f'"" : {opset}' + (', "local" : 1' if functions else "")
    text = (
        f"<ir_version: 10, opset_import: [{imports}]> g ({inputs}) => ({outputs}) {{ {nodes} }} {functions}"
    )
    result = onnx.parser.parse_model(text)
    result.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    return result


def with_sparse(result, name, indices, shape):
    values = numpy_helper.from_array(weights(len(indices)), name)
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), shape)
    result.graph.sparse_initializer.append(sparse)
    return result


SEEDS = {}
SEEDS["opset_7"] = model(
    7,
    IMAGE,
    """a = Upsample<mode = "linear", scales = [1.0, 1.0, 2.0, 1.5]>(x)
       b = Pad<pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 1.0>(a)
       c = Slice<starts = [1], ends = [-1], axes = [3]>(b)  d = Clip<min = 0.0>(c)
       e, z = Split<axis = 1, split = [1, 1]>(d)  f = Squeeze<axes = [1]>(e)  y = Softmax(f)""",
)
SEEDS["opset_10"] = model(
    10,
    IMAGE,
    """a = Resize(x, s)  b, m, v = BatchNormalization(a, k, k, k, k)
       c = AveragePool<kernel_shape = [2, 2], ceil_mode = 1>(b)  y = ReduceL2<axes = [1]>(c)""",
    s=np.float32([1, 1, 0.7, 2]),
    k=weights(2),
)
SEEDS["unsorted"] = model(
    17,
    IMAGE,
    """y = Squeeze(b)  b = Add(a, x)
       a = com.microsoft.FusedConv<activation = "LeakyRelu", activation_params = [0.3]>(x, k)""",
    k=weights(2, 2, 1, 1),
)
SEEDS["functions"] = model(
    17,
    SEQUENCE,
    "a = local.Twice<slope = 0.5>(x)  y = local.Twice(a)",
    f"""{LOCAL} Twice <slope: float = 0.25> (x, low) => (y) {{
            a = local.Leak<by: float = @slope>(x)  y = Clip(a, low) }}
        {LOCAL} Leak <by> (x) => (y) {{ y = LeakyRelu<alpha: float = @by>(x) }}""",
)
sparse = model(17, SEQUENCE, "a = Add(x, s)  y = MatMul(a, k)")
SEEDS["sparse"] = with_sparse(with_sparse(sparse, "s", [1, 3], [4]), "k", [[0, 1], [3, 0]], [4, 2])
SEEDS["if_on_data"] = model(
    17,
    SEQUENCE,
    """s = ReduceSum<keepdims = 0>(x)  p = Greater(s, k)
       y = If(p) <then_branch = a () => (r) { t = Sqrt(s)  r = Mul(x, t) },
                  else_branch = b () => (r) { t = Neg(s)  r = Add(x, t) }>""",
    k=np.float32(0),
)
SEEDS["if_on_sizes"] = model(
    17,
    SEQUENCE,
    """s = Shape<start = 1, end = 2>(x)  m = Mod(s, k)  p = Cast<to = 9>(m)
       y = If(p) <then_branch = a () => (r) { r = Pad(x, pads) },
                  else_branch = b () => (r) { r = Identity(x) }>""",
    k=[2],
    pads=[0, 0, 0, 0, 1, 0],
)
SEEDS["float_sizes"] = model(
    17,
    SEQUENCE,
    """s = Shape<start = 1, end = 2>(x)  f = Cast<to = 1>(s)  g = Mul(f, k)  c = Ceil(g)
       e = Cast<to = 7>(c)  y = Slice(x, zero, e, one)  l = Size(y)  z = Range(first, l, step)""",
    k=np.float32(0.6),
    zero=[0],
    one=[1],
    first=0,
    step=3,
)
SEEDS["integers"] = model(
    21,
    "int64[n, t] x, uint8[t] u, bool[n, 1] p",
    """c = Cast<to = 7>(u)  d = Div(x, c)  e = Pow(d, k)  f = BitwiseXor(e, x)  g = Where(p, f, c)
       h = CumSum<reverse = 1>(g, one)  y = ReduceMean(h, last)  l = Less(g, x)  z = Xor(l, p)""",
    k=np.float32(1.5),
    one=1,
    last=[-1],
)
SEEDS["mixed_floats"] = model(
    23,
    "float16[n, t, 4] x",
    """a = Cast<to = 1>(x)  b = Mul(a, a)  c = ReduceMean(b, last)  d = Sqrt(c)  e = Div(a, d)
       f = CastLike(e, x)  y = RMSNormalization(f, k)  g = Cast<to = 11>(x)  z = IsInf(g)""",
    last=[-1],
    k=np.float16([1, 2, 3, 4]),
)
SEEDS["quantized"] = model(
    21,
    IMAGE,
    """q = QuantizeLinear(x, s, o)  d = DequantizeLinear(q, s, o)
       f = DequantizeLinear<axis = 1, block_size = 2>(k, b)  y = Conv(d, f)""",
    s=weights(2),
    o=np.uint8([3, 128]),
    k=np.int8([1, -2, 3, 4]).reshape(2, 2, 1, 1),
    b=weights(2, 1, 1, 1),
)
SEEDS["lstm"] = model(
    22,
    "float[t, n, 2] x, int32[n] l, float[2, n, 1] s",
    'y, h, z = LSTM<hidden_size = 1, direction = "bidirectional", clip = 3.0>(x, i, r, b, l, s, s, p)',
    i=weights(2, 4, 2),
    r=weights(2, 4, 1),
    b=weights(2, 8),
    p=weights(2, 3),
)
SEEDS["gru_rnn"] = model(
    22,
    SEQUENCE,
    """y = GRU<hidden_size = 1, layout = 1, linear_before_reset = 1>(x, i, r)
       e, z = RNN<hidden_size = 1, activations = ["Elu"], activation_alpha = [0.5]>(x, j, q)""",
    i=weights(1, 3, 4),
    r=weights(1, 3, 1),
    j=weights(1, 1, 4),
    q=weights(1, 1, 1),
)
SEEDS["attention"] = model(
    24,
    "float[n, t, 4] x, bool[t, t] m, int64[n, t] p",
    """r = RotaryEmbedding<num_heads = 2>(x, c, c, p)
       y = Attention<q_num_heads = 2, kv_num_heads = 2, is_causal = 1, softcap = 2.0>(r, r, x, m)
       z = Einsum<equation = "...ti,...si->...ts">(x, r)""",
    c=weights(3, 1),
)
SEEDS["signals"] = model(
    20,
    "float[n, t, 1] x",
    """w = HannWindow(four)  y = STFT(x, two, w, four)
       z = DFT<inverse = 1, onesided = 0>(y, four, two)""",
    two=2,
    four=4,
)
SEEDS["resize"] = model(
    19,
    IMAGE,
    """y = Resize<mode = "cubic", antialias = 1, axes = [2, 3], keep_aspect_ratio_policy = "not_larger">(
           x, , , sizes)
       z = Resize<coordinate_transformation_mode = "tf_crop_and_resize", axes = [3]>(x, roi, scale)""",
    sizes=[3, 5],
    roi=np.float32([0.1, 0.9]),
    scale=np.float32([2]),
)
SEEDS["grids"] = model(
    20,
    IMAGE + ", float[n, 2, 3] a",
    """s = Shape(x)  g = AffineGrid(a, s)  y = GridSample<mode = "cubic", padding_mode = "reflection">(x, g)
       l = LRN<size = 3>(x)  p = LpPool<kernel_shape = [2, 1]>(l)  z = Hardmax<axis = 1>(p)""",
)
SEEDS["gathers"] = model(
    18,
    SEQUENCE,
    """i = ArgMax<axis = 2>(x)  e = GatherElements<axis = 2>(x, i)  j = ArgMin<axis = 2>(e)
       y = Gather(table, j)  z = GatherND<batch_dims = 2>(x, i)""",
    table=weights(4, 2),
)
SEEDS["scatters"] = model(
    18,
    SEQUENCE,
    """v, i = TopK(x, k)  e = ScatterElements<axis = 2, reduction = "add">(x, i, v)
       u = Trilu<upper = 0>(e)  y = OneHot(i, depth, values)  z = ScatterND(u, place, update)""",
    k=[1],
    depth=4,
    values=np.float32([0, 1]),
    place=[[0, 0]],
    update=weights(1, 4),
)
SEEDS["random"] = model(
    22,
    SEQUENCE,
    """a = RandomNormalLike<scale = 2.0>(x)  b = RandomUniform<shape = [4]>()  y = Add(a, b)
       z = Bernoulli<dtype = 9>(x)""",
)
SEEDS["selections"] = model(
    18,
    SEQUENCE,
    """p = NonZero(x)  y = Squeeze(p)  t = Transpose<perm = [0, 2, 1]>(x)  b = NonMaxSuppression(x, t, k)
       z, f, i, c = Unique<sorted = 0>(b)""",
    k=[2],
)
SEEDS["sizes_from_data"] = model(
    18,
    SEQUENCE,
    """t = ReduceSum<keepdims = 0>(x)  n = Cast<to = 7>(t)  y = Range(zero, n, one)
       e = Unsqueeze(n, first)  s = Slice(x, first, e)  r = Concat<axis = 0>(rest, e)  z = Reshape(s, r)""",
    zero=0,
    one=1,
    first=[0],
    rest=[-1],
)
SEEDS["if_on_an_input"] = model(
    17,
    SEQUENCE + ", int64 rate",
    """p = Equal(rate, k)
       y = If(p) <then_branch = a () => (r) { r = Concat<axis = 1>(x, x) },
                  else_branch = b () => (r) { r = Neg(x) }>""",
    k=8,
)
SEEDS["volumes"] = model(
    17,
    "float[n, 1, d, h, 3] x",
    """c = Conv<pads = [1, 0, 0, 0, 0, 1]>(x, k)  y = AveragePool<kernel_shape = [2, 1, 1]>(c)
       p, z = MaxPool<kernel_shape = [1, 2, 1]>(x)""",
    k=weights(2, 1, 2, 1, 2),
)

if __name__ == "__main__":
    for name, seed in SEEDS.items():
        onnx.save(seed, Path(__file__).parent / f"corpus/onnx/form_{name}.onnx")

"""The named linalg operations: each one's loops, subscripts and body, as MLIR 20 defines them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.ir.affine import AffineExpr, AffineMap

from neura.dialects import linalg_bodies as bodies

_WINDOWS = {"D": "dz", "H": "hy", "W": "wx"}


@dataclass(frozen=True)
class Named:
    """The definition of a named linalg op.

    `loops` has a letter for each loop, outermost first, and `subscripts` a word an operand.

    A capital is a sliding window: `W` is `w * stride + x * dilation`, and so are `H` with `y` and
    `D` with `z`. An empty word is a scalar, or a memref of rank 0. The last operand is the output.
    """

    loops: str
    subscripts: str
    body: bodies.Body = bodies.multiply_add

    @property
    def windows(self) -> list[str]:
        return [letter for letter in self.subscripts if letter in _WINDOWS]

    def maps(self, strides: Sequence[int], dilations: Sequence[int]) -> list[AffineMap]:
        terms: dict[str, AffineExpr] = {
            letter: AffineExpr.dimension(n) for n, letter in enumerate(self.loops)
        }
        for window, stride, dilation in zip(self.windows, strides, dilations, strict=True):
            position, tap = (terms[letter] for letter in _WINDOWS[window])
            terms[window] = position * stride + tap * dilation
        return [
            AffineMap(len(self.loops), 0, tuple(terms[letter] for letter in word))
            for word in self.subscripts.split(",")
        ]


def _quantized(plain: Named) -> Named:
    """With the two zero points after the inputs."""
    left, right, output = plain.subscripts.split(",")
    return Named(plain.loops, f"{left},{right},,,{output}", bodies.quantized_multiply_add)


_PRODUCTS = {
    "dot": Named("k", "k,k,"),
    "matvec": Named("ik", "ik,k,i"),
    "vecmat": Named("jk", "k,kj,j"),
    "matmul": Named("ijk", "ik,kj,ij"),
    "matmul_unsigned": Named("ijk", "ik,kj,ij", bodies.unsigned_multiply_add),
    "matmul_transpose_a": Named("ijk", "ki,kj,ij"),
    "matmul_transpose_b": Named("ijk", "ik,jk,ij"),
    "batch_matvec": Named("bik", "bik,bk,bi"),
    "batch_vecmat": Named("bjk", "bk,bkj,bj"),
    "batch_matmul": Named("bijk", "bik,bkj,bij"),
    "batch_matmul_transpose_a": Named("bijk", "bki,bkj,bij"),
    "batch_matmul_transpose_b": Named("bijk", "bik,bjk,bij"),
    "batch_reduce_matmul": Named("bijk", "bik,bkj,ij"),
    "mmt4d": Named("ijkpqr", "ikpr,jkqr,ijpq"),
    "batch_mmt4d": Named("bijkpqr", "bikpr,bjkqr,bijpq"),
    "conv_1d": Named("wx", "W,x,w"),
    "conv_2d": Named("hwyx", "HW,yx,hw"),
    "conv_3d": Named("dhwzyx", "DHW,zyx,dhw"),
    "conv_1d_nwc_wcf": Named("nwfxc", "nWc,xcf,nwf"),
    "conv_1d_ncw_fcw": Named("nfwcx", "ncW,fcx,nfw"),
    "conv_2d_nhwc_hwcf": Named("nhwfyxc", "nHWc,yxcf,nhwf"),
    "conv_2d_nhwc_fhwc": Named("nhwfyxc", "nHWc,fyxc,nhwf"),
    "conv_2d_nchw_fchw": Named("nfhwcyx", "ncHW,fcyx,nfhw"),
    "conv_2d_ngchw_fgchw": Named("ngfhwcyx", "ngcHW,fgcyx,ngfhw"),
    "conv_2d_ngchw_gfchw": Named("ngfhwcyx", "ngcHW,gfcyx,ngfhw"),
    "conv_2d_nhwgc_gfhwc": Named("nhwgfyxc", "nHWgc,gfyxc,nhwgf"),
    "conv_3d_ndhwc_dhwcf": Named("ndhwfzyxc", "nDHWc,zyxcf,ndhwf"),
    "conv_3d_ncdhw_fcdhw": Named("ndhwfzyxc", "ncDHW,fczyx,nfdhw"),
    "depthwise_conv_1d_nwc_wc": Named("nwcx", "nWc,xc,nwc"),
    "depthwise_conv_1d_ncw_cw": Named("nwcx", "ncW,cx,ncw"),
    "depthwise_conv_1d_nwc_wcm": Named("nwcmx", "nWc,xcm,nwcm"),
    "depthwise_conv_2d_nhwc_hwc": Named("nhwcyx", "nHWc,yxc,nhwc"),
    "depthwise_conv_2d_nchw_chw": Named("nhwcyx", "ncHW,cyx,nchw"),
    "depthwise_conv_2d_nhwc_hwcm": Named("nhwcmyx", "nHWc,yxcm,nhwcm"),
    "depthwise_conv_3d_ndhwc_dhwc": Named("ndhwzyxc", "nDHWc,zyxc,ndhwc"),
    "depthwise_conv_3d_ncdhw_cdhw": Named("ndhwzyxc", "ncDHW,czyx,ncdhw"),
    "depthwise_conv_3d_ndhwc_dhwcm": Named("ndhwmzyxc", "nDHWc,zyxcm,ndhwcm"),
}

_QUANTIZED = (
    *("conv_2d_nhwc_hwcf", "conv_2d_nhwc_fhwc", "conv_2d_nchw_fchw", "conv_2d_ngchw_gfchw"),
    *("conv_2d_nhwgc_gfhwc", "conv_3d_ndhwc_dhwcf"),
    *("depthwise_conv_2d_nhwc_hwc", "depthwise_conv_2d_nhwc_hwcm"),
)

_POOLED = {
    "sum": "add",
    "max": "max_signed",
    "min": "min_signed",
    "max_unsigned": "max_unsigned",
    "min_unsigned": "min_unsigned",
}
_POOLINGS = {
    "nwc": ("nwcx", "nWc,x,nwc", tuple(_POOLED)),
    "ncw": ("ncwx", "ncW,x,ncw", ("sum", "max")),
    "nhwc": ("nhwcyx", "nHWc,yx,nhwc", tuple(_POOLED)),
    "nchw": ("nchwyx", "ncHW,yx,nchw", ("sum", "max")),
    "ndhwc": ("ndhwczyx", "nDHWc,zyx,ndhwc", ("sum", "max", "min")),
}

NAMED = {
    **_PRODUCTS,
    **{f"quantized_{name}": _quantized(_PRODUCTS[name]) for name in ("matmul", "batch_matmul")},
    **{f"{name}_q": _quantized(_PRODUCTS[name]) for name in _QUANTIZED},
    **{
        f"pooling_{layout}_{kind}": Named(loops, subscripts, partial(bodies.pool, _POOLED[kind]))
        for layout, (loops, subscripts, kinds) in _POOLINGS.items()
        for kind in kinds
    },
}

_BINARY = {name: name for name in ("add", "sub", "mul", "div", "div_unsigned", "powf")}
_BINARY |= {"max": "max_signed", "min": "min_signed"}

ELEMENTWISE: dict[str, tuple[int, bodies.Body]] = {
    "fill": (1, bodies.convert),
    "copy": (1, bodies.convert),
    "select": (3, partial(bodies.apply, "select")),
    "elemwise_unary": (1, partial(bodies.convert_and_apply, "exp")),
    "elemwise_binary": (2, partial(bodies.convert_and_apply, "add")),
    **{name: (1, partial(bodies.apply, name)) for name in bodies.UNARY},
    **{name: (2, partial(bodies.apply, function)) for name, function in _BINARY.items()},
}
"""The operations that take any rank, each with its count of inputs."""

CASTING = (
    *("copy", "elemwise_unary", "elemwise_binary"),
    *("matmul", "matmul_transpose_a", "matmul_transpose_b"),
    *("batch_matmul", "batch_reduce_matmul", "contract"),
)
"""The operations that heed the attribute `cast`."""

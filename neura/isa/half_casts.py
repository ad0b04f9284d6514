"""The casts between `f32` and the half floats as LLVM IR, in which a half is its `i16`.

LLVM's own casts would call a library, where the processor has no instruction for them.
"""

_WIDEN = {
    "f16": """
  %size = and i32 %bits, 32767
  %moved = shl i32 %size, 13
  %normal = add i32 %moved, 939524096  ; The exponent's bias grows by 112.
  %special = or i32 %moved, 2139095040
  %count = uitofp i32 %size to float
  %scaled = fmul float %count, 0x3E70000000000000  ; 2^-24
  %subnormal = bitcast float %scaled to i32
  %is_special = icmp uge i32 %size, 31744
  %is_subnormal = icmp ult i32 %size, 1024
  %large = select i1 %is_special, i32 %special, i32 %normal
  %magnitude = select i1 %is_subnormal, i32 %subnormal, i32 %large
  %top = xor i32 %bits, %size
  %sign = shl i32 %top, 16
  %word = or i32 %sign, %magnitude""",
    "bf16": "\n  %word = shl i32 %bits, 16",
}

_ROUND = """
  %kept = lshr i32 %size, DROPPED
  %odd = and i32 %kept, 1
  %biased = add i32 %size, BELOW_HALF
  %sum = add i32 %biased, %odd
  %rounded = lshr i32 %sum, DROPPED"""

_NARROW = {
    "f16": _ROUND.replace("DROPPED", "13").replace("BELOW_HALF", "4095")
    + """
  %rebiased = sub i32 %rounded, 114688  ; The exponent's bias shrinks by 112.
  %fits = icmp ult i32 %rebiased, 31744
  %normal = select i1 %fits, i32 %rebiased, i32 31744
  %positive = bitcast i32 %size to float
  %aligned = fadd float %positive, 0.5  ; Its last bit is worth 2^-24.
  %aligned_bits = bitcast float %aligned to i32
  %subnormal = sub i32 %aligned_bits, 1056964608
  %is_subnormal = icmp ult i32 %size, 947912704  ; 2^-14
  %number = select i1 %is_subnormal, i32 %subnormal, i32 %normal
  %payload = and i32 %kept, 1023
  %nan = or i32 %payload, 32256""",
    "bf16": _ROUND.replace("DROPPED", "16").replace("BELOW_HALF", "32767")
    + """
  %number = add i32 %rounded, 0
  %nan = or i32 %kept, 64""",
}


def widening(half: str) -> str:
    """The function `@widen.f16` or `@widen.bf16`. A NaN keeps its bits."""
    return f"""define internal float @widen.{half}(i16 %half) {{
  %bits = zext i16 %half to i32{_WIDEN[half]}
  %value = bitcast i32 %word to float
  ret float %value
}}"""


def narrowing(half: str) -> str:
    """The function `@narrow.f16` or `@narrow.bf16`. A NaN keeps its top bits, and is made quiet."""
    return f"""define internal i16 @narrow.{half}(float %value) {{
  %bits = bitcast float %value to i32
  %size = and i32 %bits, 2147483647{_NARROW[half]}
  %is_nan = fcmp uno float %value, %value
  %magnitude = select i1 %is_nan, i32 %nan, i32 %number
  %top = xor i32 %bits, %size
  %sign = lshr i32 %top, 16
  %word = or i32 %sign, %magnitude
  %half = trunc i32 %word to i16
  ret i16 %half
}}"""

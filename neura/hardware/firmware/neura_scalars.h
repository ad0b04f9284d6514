/* The arithmetic that C does not have, or leaves undefined, as the operation table defines it.
 * Compile without contraction of floats (-std=c99, or -ffp-contract=off), so that each op rounds.
 */
#ifndef NEURA_SCALARS_H
#define NEURA_SCALARS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t bits_of_f32(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline uint64_t bits_of_f64(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float f32_of_bits(uint64_t word) {
  const uint32_t bits = (uint32_t)word;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline double f64_of_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Half floats are held as their bits. A NaN keeps its top bits, and narrowing makes it quiet. */

static inline float f32_of_bf16(uint16_t half) { return f32_of_bits((uint32_t)half << 16); }

static inline float f32_of_f16(uint16_t half) {
  const uint32_t size = half & 0x7fffu, sign = (uint32_t)(half ^ size) << 16;
  if (size < 0x400u) return f32_of_bits(sign | bits_of_f32((float)size * 0x1p-24f));
  return f32_of_bits(sign | ((size << 13) + (size < 0x7c00u ? 112u << 23 : 224u << 23)));
}

/* Without its last `count` bits, rounded to nearest even. */
static inline uint32_t rounded_off(uint32_t bits, int count) {
  return (bits + ((uint32_t)1 << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static inline uint16_t bf16_of_f32(float value) {
  const uint32_t bits = bits_of_f32(value);
  return (uint16_t)(isnan(value) ? bits >> 16 | 0x40u : rounded_off(bits, 16));
}

static inline uint16_t f16_of_f32(float value) {
  const uint32_t bits = bits_of_f32(value), size = bits & 0x7fffffffu, exponent = size >> 23;
  uint32_t half = 0;
  if (isnan(value))
    half = 0x7e00u | (size >> 13 & 0x3ffu);
  else if (exponent > 142)
    half = 0x7c00u;
  else if (exponent > 112)
    half = rounded_off(size - (112u << 23), 13);
  else if (exponent > 101)
    half = rounded_off((size & 0x7fffffu) | 0x800000u, (int)(126 - exponent));
  return (uint16_t)((bits ^ size) >> 16 | half);
}

static inline int64_t sign_extended(uint64_t word, int width) {
  const uint64_t sign = (uint64_t)1 << (width - 1);
  return (int64_t)((word ^ sign) - sign);
}

static inline uint64_t shifted_right(int64_t value, uint64_t count) {
  const uint64_t fill = value < 0 ? UINT64_MAX : 0;
  return (((uint64_t)value ^ fill) >> (count < 63 ? count : 63)) ^ fill;
}

/* The least integer over -1 wraps. */
static inline uint64_t quotient(int64_t a, int64_t b) {
  return b == -1 ? 0 - (uint64_t)a : (uint64_t)(a / b);
}

static inline int64_t leftover(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

static inline uint64_t floor_quotient(int64_t a, int64_t b) {
  return quotient(a, b) - (leftover(a, b) != 0 && (a < 0) != (b < 0));
}

/* The bits of a 128-bit product from `width` up. */
static inline uint64_t high_product(uint64_t a, uint64_t b, int width, int is_signed) {
  const uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
  const uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
  uint64_t high = a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint32_t)middle) >> 32);
  if (is_signed) high -= (a >> 63 ? b : 0) + (b >> 63 ? a : 0);
  return width == 64 ? high : high << (64 - width) | a * b >> width;
}

static inline uint64_t count_ones(uint64_t word) {
  uint64_t ones = 0;
  for (; word; word &= word - 1) ones++;
  return ones;
}

static inline uint64_t bit_length(uint64_t word) {
  uint64_t length = 0;
  for (; word; word >>= 1) length++;
  return length;
}

/* -0 is below +0. A NaN wins if `keeps_nan`, and otherwise loses. */
static inline int picks_first(double a, double b, int wants_less, int keeps_nan) {
  if (isnan(a) || isnan(b)) return (isnan(a) != 0) == keeps_nan;
  return (a == b ? signbit(a) != 0 : a < b) == wants_less;
}

static inline uint64_t saturated_signed(double value, int width) {
  const uint64_t bound = (uint64_t)1 << (width - 1);
  if (isnan(value)) return 0;
  if (value >= (double)bound) return bound - 1;
  return value <= -(double)bound ? 0 - bound : (uint64_t)(int64_t)value;
}

static inline uint64_t saturated_unsigned(double value, int width) {
  const uint64_t half = (uint64_t)1 << (width - 1);
  if (!(value > 0)) return 0;
  return value >= 2 * (double)half ? UINT64_MAX : (uint64_t)value;
}

static inline uint64_t magnitude(int64_t value) {
  return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

static inline uint64_t integer_power(int64_t base, int64_t exponent) {
  uint64_t product = 1, square = (uint64_t)base;
  if (exponent < 0 && magnitude(base) != 1) return 0;
  for (uint64_t rest = magnitude(exponent); rest; rest >>= 1, square *= square)
    if (rest & 1) product *= square;
  return product;
}

/* Squares and multiplies, rounding each product. A double holds the product of two floats. */
static inline double real_power(double base, int64_t exponent, int width) {
  double product = 1;
  for (uint64_t rest = magnitude(exponent); rest; rest >>= 1) {
    if (rest & 1) product = width == 32 ? (float)(product * base) : product * base;
    base = width == 32 ? (float)(base * base) : base * base;
  }
  return exponent < 0 ? 1 / product : product;
}

#endif

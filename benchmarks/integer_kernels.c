/* Small integer kernels for the machines that others built. Choose one with --entry. */
#include <stdint.h>

/* The tasks of five kernels that come with OpenEdgeCGRA. */

int bitcount(uint32_t x) {
  int n = 0;
  if (x) {
    do n++;
    while (x &= x - 1);
  }
  return n;
}

uint32_t reversebits(uint32_t x, int n) {
  uint32_t reversed = 0;
  for (int i = 0; i < n; i++) {
    reversed = reversed << 1 | (x & 1);
    x >>= 1;
  }
  return reversed;
}

uint32_t isqrt(uint32_t x) {
  uint32_t root = 0, bit = 1 << 14;
  do {
    uint32_t guess = root | bit;
    if (guess * guess <= x) root = guess;
  } while (bit >>= 1);
  return root;
}

int gsm(const int samples[40]) {
  int peak = 0;
  for (int i = 0; i < 40; i++) {
    int s = samples[i];
    int size = s >= 0 ? s : s == -32768 ? 32767 : -s;
    if (size > peak) peak = size;
  }
  return peak;
}

void sha(uint32_t w[80]) {
  for (int i = 16; i < 80; i++) w[i] = w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16];
}

/* The tasks of three that come with Zeonica. */

int dot(const int a[32], const int b[32]) {
  int sum = 0;
  for (int i = 0; i < 32; i++) sum += a[i] * b[i];
  return sum;
}

void axpy(int a, const int x[16], int y[16]) {
  for (int i = 0; i < 16; i++) y[i] += a * x[i];
}

void relu(const int x[32], int y[32]) {
  for (int i = 0; i < 32; i++) y[i] = x[i] > 0 ? x[i] : 0;
}

/* Nests. */

void gemv(const int a[6][8], const int x[8], int y[6]) {
  for (int i = 0; i < 6; i++) {
    int sum = 0;
    for (int j = 0; j < 8; j++) sum += a[i][j] * x[j];
    y[i] = sum;
  }
}

void gemm(const int a[4][5], const int b[5][6], int c[4][6]) {
  for (int i = 0; i < 4; i++)
    for (int k = 0; k < 5; k++)
      for (int j = 0; j < 6; j++) c[i][j] += a[i][k] * b[k][j];
}

void transpose(const int a[5][7], int b[7][5]) {
  for (int i = 0; i < 5; i++)
    for (int j = 0; j < 7; j++) b[j][i] = a[i][j];
}

void blur(const int a[8][8], int b[8][8]) {
  for (int i = 1; i < 7; i++)
    for (int j = 1; j < 7; j++)
      b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) >> 2;
}

void triangle(int a[8][8]) {
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < i; j++) a[i][j] = a[j][i];
}

/* Conditions. Their inputs cover all 32 bits, so differences overflow. */

int count_less(const int *a, const int *b, int n) {
  int count = 0;
  for (int i = 0; i < n; i++) count += a[i] < b[i];
  return count;
}

int argmin(const uint32_t a[24]) {
  uint32_t least = a[0];
  int where = 0;
  for (int i = 1; i < 24; i++)
    if (a[i] < least) least = a[i], where = i;
  return where;
}

void clamp(int a[24], int low, int high) {
  for (int i = 0; i < 24; i++) {
    if (a[i] < low) a[i] = low;
    else if (a[i] > high) a[i] = high;
  }
}

int compact(const int a[24], int kept[24]) {
  int n = 0;
  for (int i = 0; i < 24; i++)
    if (a[i] > 0) kept[n++] = a[i];
  return n;
}

int find(const int a[24], int wanted) {
  int i = 0;
  while (i < 24 && a[i] != wanted) i++;
  return i;
}

int collatz(uint32_t x) {
  int steps = 0;
  for (; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x >> 1;
  return steps;
}

/* Dependences through memory. */

void histogram(const int a[32], int bins[8]) {
  for (int i = 0; i < 32; i++) bins[a[i] & 7]++;
}

void prefix_sum(uint32_t *a, int n) {
  for (int i = 1; i < n; i++) a[i] += a[i - 1];
}

void reverse(int a[20]) {
  for (int i = 0; i < 10; i++) {
    int first = a[i];
    a[i] = a[19 - i];
    a[19 - i] = first;
  }
}

void bubble_sort(int a[10]) {
  for (int pass = 0; pass < 9; pass++)
    for (int i = 0; i < 9; i++)
      if (a[i] > a[i + 1]) {
        int larger = a[i];
        a[i] = a[i + 1];
        a[i + 1] = larger;
      }
}

void paths(uint32_t grid[6][6]) {
  for (int i = 1; i < 6; i++)
    for (int j = 1; j < 6; j++) grid[i][j] = grid[i - 1][j] + grid[i][j - 1];
}

/* Narrow elements, long constants, values from several iterations back, and two loops. */

uint32_t fnv(const uint8_t *text, int n) {
  uint32_t hash = 2166136261u;
  for (int i = 0; i < n; i++) hash = (hash ^ text[i]) * 16777619u;
  return hash;
}

int energy(const int16_t samples[24]) {
  int sum = 0;
  for (int i = 0; i < 24; i++) sum += samples[i] * samples[i] >> 8;
  return sum;
}

uint32_t fibonacci(int n) {
  uint32_t a = 0, b = 1;
  for (int i = 0; i < n; i++) {
    uint32_t next = a + b;
    a = b;
    b = next;
  }
  return a;
}

void centre(int a[16]) {
  int sum = 0;
  for (int i = 0; i < 16; i++) sum += a[i];
  for (int i = 0; i < 16; i++) a[i] -= sum / 16;
}

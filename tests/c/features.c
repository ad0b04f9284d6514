/* Each function f_* takes n = 6, 64 ints and 64 doubles, and must give what gcc gives. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define F(name) void f_##name(int n, int *__restrict a, double d[])
#define REAL(x) x##f
#define SUM(first, ...) (first + sum3(__VA_ARGS__))

struct unused { int x; };
typedef int row[8];
typedef enum { RED, GREEN = 5, BLUE } colour;
static const short table[2][3] = {{1, -2}, 4, 5, 6};
static const int width = BLUE > 5 ? 8 : 4;
int history[4], calls = 2;
static double weights[] = {[2] = 1.5, 2.5, [0] = -1};

static inline __attribute__((always_inline)) int sum3(int x, int y, int z) { return x + y + z; }
static void swap(int *x, int *y) { int t = *x; *x = *y; *y = t; }
static int ticket(void) { static int next = 10; calls++; return next++; }
static int *middle(int *p, int n) { return p + n / 2; }

static int find(const int *p, int n, int wanted) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 2; j++)
      if (p[2 * i + j] > wanted) return 2 * i + j;
  return -1;
}

static void scale(int rows, int columns, double m[rows][columns]) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) m[i][j] *= i - j;
}

F(pointers) {
  int *p = a, *q = a + 32, *end = &a[n], *r;
  for (int i = 0; i < n; i++) *q++ = *p++ * 2;
  for (p = a; p < end; p++) *p += p - a;
  for (int i = 0; i < 3; i++) {
    r = a + 8 * i;
    for (int j = 0; j < 4; j++, q++) *q = *(r + j) + 1[r];
  }
  while (n--) *--q += 1;
  r = a[0] > 0 ? a + 1 : a + 2;
  *r = *middle(a, 9) + (r != NULL) + !r;
}

F(rows) {
  row *m = (row *)a;
  int local[3][4] = {{1}, {2, n}}, *flat = &local[0][0];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) m[i][j] += a[j * n + i];
  for (int k = 0; k < 12; k++) a[50 + k] = flat[k]++ + ((int *)local)[11 - k];
  scale(n, 4, (double (*)[4])d);
}

F(variable_length) {
  double m[n][n + 1];
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= n; j++) m[i][j] = d[i] + j;
  scale(n, n + 1, m);
  for (int i = 0; i < n; i++) d[i] = m[i][n - i] + ((double *)m)[3 * i];
  a[0] = sizeof m + sizeof m[0] / sizeof **m;
}

F(globals) {
  colour c = BLUE;
  char text[] = "a\n\x80";
  int many[20] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18};
  for (int i = 0; i < n; i++) history[i % 4] += table[i / 3][i % 3] * ticket();
  for (int i = 0; i < 4; i++) a[i] = history[i] + text[i], d[i] = weights[i];
  many[n]++;
  a[4] = calls + width + sizeof weights + (c - 7 > 0) + many[6] + many[17] + many[19];
}

F(calls) {
  int x = 1, y = 2;
  for (int i = 0; i < 5; i++) swap(&x, &y), swap(&a[i], &y);
  a[10] = SUM(x, y, sum3(1, 2, x), find(a, n, 1000));
  for (int i = 0; i < 8; i++) a[20 + i] = find(a + i, n, 10 * i);
}

F(counters) {
  int i, k = 0;
  for (i = 3; i < n; i += 2) k += 3;
  a[0] = i + 100 * k;
  for (i = n; i < 2; i++) k++;
  a[1] = i;
  for (i = n - 1; i >= 0; i--) a[10 + k++] = i;
  a[2] = i + k;
  for (unsigned u = n - 7; u < 5; u++) a[3]++;
  for (size_t u = n - 7; u < 5; u++) a[3]++;
  for (size_t u = n - 1; u < n; u--) a[4] += u;
  for (uint8_t u = 250; u != 4; u++) a[5] += u;
  for (i = -1; i < 3u; i++) a[6]++;
  for (i = 0; i < n; i++) n -= i & 1;
  for (i = 0; i < 9; i++) i += a[i] & 1, a[7]++;
  a[40] = 5;
  for (i = 0; i < a[40]; i++) a[40]--;
  for (int j = 0; j < 20; j += n) a[30 + j] = i;
  for (int j = 0; j < n - 9; j += n - 9) a[8]++;
  for (i = 1; i < 64; i *= 2) d[i] = n;
  for (float x = 0; x < 1; x += 0.25f) d[0] += x;
  for (;;) if (++i > 70) break;
  do { if (n > 1) continue; i++; } while (0);
  do { if (n < 1) break; i += 2; } while (0);
  a[9] = i;
}

F(short_circuits) {
  int i = 0, zero = n - 6;
  while (i < 64 && a[i] < 1000) i++;
  a[0] = i + (zero && 1 / zero) + (!zero || a[1000]) + (zero ? a[-1] : 2);
  a[1] > 0 ? (void)a[2]++ : (void)a[3]--;
  bool b = 0.5;
  b++, b += 2;
  a[4] = b + (i++ || i++);
  a[5] = i;
}

F(library) {
  float x = d[0];
  d[1] = exp(d[1]) + powf(fabsf(x), REAL(1.5)) + fmod(d[2], 0.3) + atan2(d[3], x) + M_PI;
  d[2] = fmaxf(x, FLT_MIN) + fmin(d[4], DBL_MAX) + fma(x, d[5], DBL_EPSILON) + tanhf(x);
  d[3] = 1.00000005960464477539062500001f;
  a[0] = abs(a[0]) + labs(a[1]) + lround(d[6] * 9) + __builtin_popcount(a[2]);
  a[1] = !!isnan(NAN) + 2 * !!isinf(x) + 4 * !!isfinite(x) + 8 * (x < INFINITY);
  a[2] = INT_MIN / UCHAR_MAX + (INT64_MAX >> 40) + (UINT32_MAX > 0) + SHRT_MIN + INT8_MAX;
  int grid[2][3];
  memset(grid, 0xff, sizeof grid);
  memset(a + 8, 1, n * sizeof(int));
  memcpy(a + 20, grid, 5 * sizeof(int));
}

int main(void) {
  FILE *log = fopen("log", "w");
  fprintf(log, "%d\n", ticket());
}

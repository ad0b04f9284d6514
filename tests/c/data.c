/* Structs, pointers, jumps and the library. Each function f_* is called as in features.c. */
#include <alloca.h>
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define F(name) void f_##name(int n, int *a, double *d)

typedef struct { float x, y; } point;
typedef struct { char tag; point corners[3]; short weight; double area; } shape;
typedef struct { unsigned low : 3; int middle : 7; unsigned high : 20; _Bool flag : 1; } bits;
typedef struct node { int value; struct node *next; } node;
typedef struct tree { int key; struct tree *left, *right; } tree;
struct __attribute__((packed)) packet { char kind; int length; short sum; };

static point scaled(point p, float by) { return (point){p.x * by, p.y * by}; }
static shape grown(shape s) { s.weight++; s.corners[1] = scaled(s.corners[2], 2); return s; }

F(structs) {
  shape s[4] = {{.tag = 'a', .area = 1.5}};
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 3; j++) s[i].corners[j] = (point){d[i + j], a[i * j]};
  s[n - 4] = grown(s[0]);
  shape *last = s + 3, copy = *last;
  for (shape *p = s; p <= last; p++) *d++ = p->corners[1].x + p->weight + p->area + p->tag;
  a[0] = copy.corners[n % 3].y + sizeof copy + offsetof(shape, area);
}

F(small_structs) {
  struct three { char c[3]; } t = {{1, 2, a[0]}}, u[5];
  for (int i = 0; i < 5; i++) u[i] = t, t.c[i % 3] += i;
  for (int i = 0; i < 5; i++) a[i] = u[i].c[0] * 10000 + u[i].c[1] * 100 + u[i].c[n % 4];
  div_t q = div(a[9], 7);
  a[10] = q.quot * 10 + q.rem;
}

F(bit_fields) {
  bits b[3] = {0}, one = {a[0], a[1], a[2], a[3] & 1};
  for (int i = 0; i < n; i++) b[i % 3].middle += a[i], b[i % 2].high -= i, b[i / 2].flag ^= 1;
  for (int i = 0; i < 3; i++) a[i] = b[i].low + b[i].middle + b[i].high + b[i].flag;
  a[3] = one.low * one.middle + one.high + one.flag;
}

static __int128 total = (__int128)-3 << 70;

F(wide_integers) {
  struct __attribute__((packed)) { long low : 37; int middle : 30; unsigned high : 5; } run[2] = {0};
  for (int i = 0; i < n; i++) {
    run[i & 1].middle -= a[i] * 99999, run[i & 1].high += i, run[0].low += run[1].middle;
    unsigned __int128 product = (unsigned __int128)(a[i] * 0x9e3779b97f4a7c15) * (a[i + 1] - 7ul);
    total += (__int128)product * a[i] - (product >> 3);
    a[i + 10] = (product >> 64 ^ product) >> 20, a[i + 20] = (total < 0) + 2 * (product >= total);
  }
  a[0] = run[0].low + run[0].middle + run[1].high, a[1] = total >> 100, a[2] = total >> 50;
}

F(unions) {
  union { float f; uint32_t u; unsigned char b[4]; short h[2]; } x, many[4];
  x.f = d[0];
  x.b[n - 6] ^= 1;
  a[0] = x.u + x.h[1];
  for (int i = 0; i < 4; i++) many[i].f = d[i], many[i].b[i] += 3;
  for (int i = 0; i < 4; i++) a[i + 1] = many[i].h[i / 2], d[i] = many[3 - i].f;
}

F(other_types) {
  unsigned char *bytes = (unsigned char *)a;
  for (int i = 0; i < 4 * n; i += 3) bytes[i] = bytes[i + 41] + 1;
  uint64_t word;
  memcpy(&word, d + 1, sizeof word);
  a[20] = word >> 40;
  ((short *)a)[43 + n] = 7;
  struct packet p[3];
  for (int i = 0; i < 3; i++) p[i] = (struct packet){i, a[i], a[i + 1]};
  a[30] = p[n - 5].length + ((char *)p)[n + 2];
}

F(swapped_buffers) {
  double left[8], right[8], *from = left, *to = right;
  memcpy(left, d, sizeof left);
  for (int t = 0; t < n - 1; t++) {
    for (int i = 0; i < 8; i++) to[i] = from[i] + from[(i + 1) % 8];
    double *was = from;
    from = to, to = was;
  }
  memcpy(d, from, 8 * sizeof *d);
}

F(pointer_arrays) {
  int local[4] = {1, 2, 3, 4}, *rows[4] = {a, a + 8, local, NULL}, **p = rows;
  for (int i = 0; i < 3; i++) rows[i] += i;
  for (int t = 0; t < n; t++) { int *was = rows[t % 4]; rows[t % 4] = rows[3]; rows[3] = was; }
  for (int i = 0; i < 4; i++, p++) a[40 + i] = *p ? (*p)[1]++ : -1;
  a[50] = local[3];
}

F(linked_pool) {
  node pool[8], *head = NULL;
  for (int i = 0; i < n; i++) {
    node **at = &head;
    while (*at && (*at)->value < a[i]) at = &(*at)->next;
    pool[i] = (node){a[i], *at};
    *at = &pool[i];
  }
  for (node *p = head; p; p = p->next) *a++ = p->value;
}

F(tree_on_the_heap) {
  tree *root = NULL, *stack[8];
  for (int i = 0; i < n; i++) {
    tree *made = calloc(1, sizeof *made), **at = &root;
    made->key = a[i];
    while (*at) at = a[i] < (*at)->key ? &(*at)->left : &(*at)->right;
    *at = made;
  }
  int depth = 0;
  for (tree *t = root; t || depth; t = t->right) {
    for (; t; t = t->left) stack[depth++] = t;
    t = stack[--depth];
    *a++ = t->key;
  }
}

F(rows_on_the_heap) {
  double **m = malloc(n * sizeof *m);
  if (!m) exit(1);
  for (int i = 0; i < n; i++) m[i] = malloc((i + 1) * sizeof **m);
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) m[i][j] = j && j < i ? m[i - 1][j - 1] + m[i - 1][j] : d[i];
  memcpy(d, m[n - 1], n * sizeof *d);
  for (int i = 0; i < n; i++) free(m[i]);
  free(m);
}

F(scratch) {
  for (int t = 1; t < n; t++) {
    int *counts = calloc(t, sizeof *counts);
    for (int i = 0; i < 20; i++) counts[abs(a[i + 10]) % t]++;
    a[t] = counts[t - 1];
    free(counts);
  }
  short *few = malloc(4 * sizeof *few);
  for (int i = 0; i < 4; i++) few[i] = a[i];
  few = realloc(few, n * sizeof *few);
  few[n - 1] = 9;
  a[0] = few[3] + few[n - 1];
  free(few);
}

F(growing_blocks) {
  int *kept = NULL, count = 0, room = 0, *blocks[4];
  for (int *p = a; *p != a[40]; p++) {
    if (count == room) kept = realloc(kept, (room = 2 * room + 1) * sizeof *kept);
    if (*p > 0) kept[count++] = *p;
  }
  node *head = NULL;
  while (count) {
    node *made = malloc(sizeof *made);
    *made = (node){kept[--count], head};
    head = made;
  }
  for (int i = 0; i < 4; i++, head = head->next) *(blocks[i] = alloca(sizeof(int))) = head->value;
  for (int i = 0; i < 4; i++) a[i] = *blocks[i];
}

static const char *const names[] = {"zero", "one", "two", "three"};
static const struct { const char *name; int code; } codes[] = {{"add", 1}, {"sub", 2}, {"mul", 3}};

F(strings) {
  char text[32] = "x", other[8];
  for (int i = 0; i < 4; i++) strcat(text, names[(i + n) % 4]);
  strncpy(other, names[n - 5], sizeof other);
  a[0] = strlen(text) + other[7];
  a[1] = strchr(text, 'h') - text + (strrchr(text, 'e') - text) * 100;
  a[2] = strstr(text, other) - text + (strchr(text, 'q') == NULL);
  a[3] = (strcmp(text, other) > 0) + (strncmp(text + 1, "two", 3) == 0) + !memcmp(text, "xt", 2);
  a[4] = strspn(text, "xtwo") * 10 + strcspn(text, "z");
  strcpy(other, n > 2 ? "sub" : "mul");
  for (int i = 0; i < 3; i++)
    if (!strcmp(codes[i].name, other)) a[5] = codes[i].code;
  for (int i = 6; i < 40; i++) {
    int c = a[i] & 127;
    a[i] = toupper(c) + 200 * !!isalpha(c) + 400 * !!isdigit(c) + 800 * !!ispunct(c) + !!isspace(c);
  }
}

F(block_moves) {
  memmove(a + 1, a, n * sizeof *a);
  memmove(a + 20, a + 22, 5 * sizeof *a);
  memmove((char *)a + 121, (char *)a + 120, n + 3);
  memset(a + 40, n, 10);
  point p[6];
  memset(p, 0, sizeof p);
  for (int i = 0; i < 5; i++) p[i].y = d[i];
  memmove(p + n - 5, p, 5 * sizeof *p);
  for (int i = 0; i < 6; i++) d[i] = p[i].x + p[i].y;
}

static int add(int x, int y) { return x + y; }
static int subtract(int x, int y) { return x - y; }
static int larger(int x, int y) { return x > y ? x : y; }
static int (*const operations[])(int, int) = {add, subtract, larger};

static int folded(int (*f)(int, int), const int *p, int n) {
  int total = 0;
  while (n--) total = f(total, *p++);
  return total;
}

F(function_pointers) {
  struct { int (*apply)(int, int); double (*real)(double); } table = {subtract, fabs};
  for (int i = 0; i < n; i++) a[i] = folded(operations[i % 3], a + 10, i + 2);
  a[7] = (n > 3 ? add : table.apply)(a[0], table.apply(1, 2));
  d[0] = table.real(d[1]);
}

static int power(int x, int k) { return k ? x * power(x, k - 1) : 1; }
static int sum(const int *p, int k) { return k == 1 ? *p : sum(p, k / 2) + sum(p + k / 2, k - k / 2); }

F(bounded_recursion) { a[0] = power(a[1], 5) + sum(a, 13); }

F(jumps) {
  int i = 0, count = n;
  if (a[0] > 0) goto inside;
  for (; i < 10; i++) {
    a[i] += 1;
  inside:
    for (int j = 0; j < 5; j++)
      if (a[i + j] > 90) goto out;
    a[i] *= 2;
  }
out:
  a[20] = i;
  int *to = a + 30;
  switch (count % 4) {
    case 0: do { *to++ = count;
    case 3: *to++ += 3;
    case 2: *to++ -= 2;
    case 1: *to++ *= 5;
            } while ((count -= 4) > 0);
  }
}

F(computed_goto) {
  static void *const targets[] = {&&up, &&down, &&end};
  int i = 0, total = 0;
  goto *targets[a[0] & 1];
up:
  total += a[i++];
  goto *targets[i < n ? a[i] & 1 : 2];
down:
  total -= 2 * a[i++];
  goto *targets[i < n ? a[i] & 1 : 2];
end:
  a[0] = total;
}

F(error_paths) {
  assert(n > 0 && a);
  for (int i = 0; i < n; i++) {
    if (a[i] > 1000) {
      fprintf(stderr, "too large: %d\n", a[i]);
      abort();
    }
    if (a[i] > 500) printf("%s\n", "large");
    a[i]++;
  }
}

F(addresses) {
  int *p = (int *)(((uintptr_t)(a + 1) + 3) & ~(uintptr_t)3), x = 1, y = 2;
  int *chosen = a[0] > a[1] ? &x : &y, *either = n > 3 ? a + 5 : &x;
  *chosen += *p;
  *either += 1;
  union { long number; int *pointer; } boxes[4];
  for (int i = 0; i < 4; i++) *(boxes[i].pointer = malloc(sizeof(int))) = a[i];
  a[1] = *boxes[n - 6].pointer;
  a[0] = x * 1000 + y + (p - a) + (chosen == either);
}

typedef int lanes __attribute__((vector_size(16)));

F(vectors) {
  lanes x, y = {1, 2, 3, n};
  memcpy(&x, a, sizeof x);
  x = x * y + (x > y);
  x[n - 5] = 4;
  memcpy(a, &x, sizeof x);
}

F(builtins) {
  for (int i = 0; i < n; i++) {
    int product;
    unsigned long wide;
    a[i + 8] = __builtin_mul_overflow(a[i] << 12, a[i + 1] << 10, &product) + product;
    a[i + 16] = __builtin_add_overflow((unsigned long)a[i], 50ul, &wide) + wide;
    a[i + 24] = __builtin_bswap32(a[i]) + __builtin_expect(a[i] > 0, 1);
    a[i + 32] = ((unsigned)a[i] << i | (unsigned)a[i] >> (-i & 31)) + __builtin_parity(a[i]);
    a[i + 40] = fpclassify(i ? d[i] / (i - 1) : 0) + 8 * !!signbit(d[i]) + 16 * !!isnormal(d[i]);
  }
}

static struct { int count; double totals[3]; int *last; } state = {1, {0.5}};
static int spare[2], *spares[] = {spare, spare + 1};

F(static_state) {
  for (int i = 0; i < n; i++) state.totals[state.count++ % 3] += d[i], state.last = a + i;
  *state.last = state.count;
  *spares[n & 1] = 5;
  d[0] = state.totals[0] - state.totals[2] + spare[0];
}

F(loop_spellings) {
  int i = 0, *p = a, *end = a + n;
  while (i < n) a[i + 8] += i, i++;
  while (p != end) *p++ += 1;
  do a[16 + --i] -= 3; while (i);
  for (p = a + 30; p > a + 24; p -= 2) *p = p[-1];
  for (size_t k = n; k--;) d[k] += k;
  for (unsigned char c = 250; c != 3; c++) a[40 + c % 8]++;
  for (unsigned k = -1; ++k < 4;) d[k + 10] += k;
  for (size_t k = -1; ++k < n;) d[k + 10] += k;
  for (int k = -1; ++k < (unsigned)n;)
    for (int q = 0; q < k; q++) a[51]++;
  do i += n + 20; while (i < 10);
  a[50] = i;
  for (i = 1; i < 20; i *= 3) d[i + 20] = 0;
  for (i = 0;; i++) { if (i >= n) break; d[i + 50] *= 2; }
}

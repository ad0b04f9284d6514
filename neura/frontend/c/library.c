// The pure functions of the C library that are loops. A call to one is inlined like any other.
// Where C fixes only a result's sign or truth, these give what glibc gives.

typedef __SIZE_TYPE__ size_t;
typedef const unsigned char *bytes;

// string.h

size_t strlen(const char *s) {
  size_t n = 0;
  while (s[n]) n++;
  return n;
}

size_t strnlen(const char *s, size_t most) {
  size_t n = 0;
  while (n < most && s[n]) n++;
  return n;
}

int memcmp(bytes a, bytes b, size_t n) {
  for (size_t i = 0; i < n; i++)
    if (a[i] != b[i]) return a[i] - b[i];
  return 0;
}

int bcmp(bytes a, bytes b, size_t n) { return memcmp(a, b, n); }

int strcmp(bytes a, bytes b) {
  size_t i = 0;
  while (a[i] && a[i] == b[i]) i++;
  return a[i] - b[i];
}

int strncmp(bytes a, bytes b, size_t n) {
  for (size_t i = 0; i < n; i++)
    if (!a[i] || a[i] != b[i]) return a[i] - b[i];
  return 0;
}

bytes memchr(bytes s, int c, size_t n) {
  for (size_t i = 0; i < n; i++)
    if (s[i] == (unsigned char)c) return s + i;
  return 0;
}

const char *strchr(const char *s, int c) {
  while (*s && *s != (char)c) s++;
  return *s == (char)c ? s : 0;
}

const char *strrchr(const char *s, int c) {
  const char *last = 0;
  do
    if (*s == (char)c) last = s;
  while (*s++);
  return last;
}

size_t strspn(const char *s, const char *taken) {
  size_t n = 0;
  while (s[n] && strchr(taken, s[n])) n++;
  return n;
}

size_t strcspn(const char *s, const char *stops) {
  size_t n = 0;
  while (!strchr(stops, s[n])) n++;
  return n;
}

const char *strpbrk(const char *s, const char *wanted) {
  s += strcspn(s, wanted);
  return *s ? s : 0;
}

const char *strstr(const char *s, const char *part) {
  size_t n = strlen(part);
  do
    if (!strncmp((bytes)s, (bytes)part, n)) return s;
  while (*s++);
  return 0;
}

char *stpcpy(char *to, const char *from) {
  size_t n = 0;
  while ((to[n] = from[n])) n++;
  return to + n;
}

char *strcpy(char *to, const char *from) {
  stpcpy(to, from);
  return to;
}

char *strncpy(char *to, const char *from, size_t n) {
  size_t length = strnlen(from, n);
  for (size_t i = 0; i < n; i++) to[i] = i < length ? from[i] : 0;
  return to;
}

char *strcat(char *to, const char *from) {
  stpcpy(to + strlen(to), from);
  return to;
}

char *strncat(char *to, const char *from, size_t most) {
  size_t start = strlen(to), n = strnlen(from, most);
  for (size_t i = 0; i < n; i++) to[start + i] = from[i];
  to[start + n] = 0;
  return to;
}

void bzero(void *to, size_t n) { __builtin_memset(to, 0, n); }

// ctype.h, in the "C" locale

#define WITHIN(c, first, last) ((unsigned)(c) - (first) <= (unsigned)(last) - (first))
#define UPPER(c) (WITHIN(c, 'A', 'Z') << 8)
#define LOWER(c) (WITHIN(c, 'a', 'z') << 9)
#define ALPHA(c) (WITHIN((c) | 32, 'a', 'z') << 10)
#define DIGIT(c) (WITHIN(c, '0', '9') << 11)
#define XDIGIT(c) ((WITHIN(c, '0', '9') | WITHIN((c) | 32, 'a', 'f')) << 12)
#define SPACE(c) (((c) == ' ' | WITHIN(c, '\t', '\r')) << 13)
#define PRINT(c) (WITHIN(c, ' ', '~') << 14)
#define GRAPH(c) (WITHIN(c, '!', '~') << 15)
#define BLANK(c) ((c) == ' ' | (c) == '\t')
#define CNTRL(c) ((WITHIN(c, 0, 31) | (c) == 127) << 1)
#define PUNCT(c) ((WITHIN(c, '!', '~') & !ALNUM(c)) << 2)
#define ALNUM(c) ((WITHIN((c) | 32, 'a', 'z') | WITHIN(c, '0', '9')) << 3)
// A negative char other than EOF is taken as the unsigned one.
#define AS_BYTE(c) (WITHIN(c, -128, -2) ? (c) + 256 : (c))
#define TO_LOWER(c) (UPPER(c) ? (c) + 32 : AS_BYTE(c))
#define TO_UPPER(c) (LOWER(c) ? (c) - 32 : AS_BYTE(c))

int isupper(int c) { return UPPER(c); }
int islower(int c) { return LOWER(c); }
int isalpha(int c) { return ALPHA(c); }
int isdigit(int c) { return DIGIT(c); }
int isxdigit(int c) { return XDIGIT(c); }
int isspace(int c) { return SPACE(c); }
int isprint(int c) { return PRINT(c); }
int isgraph(int c) { return GRAPH(c); }
int isblank(int c) { return BLANK(c); }
int iscntrl(int c) { return CNTRL(c); }
int ispunct(int c) { return PUNCT(c); }
int isalnum(int c) { return ALNUM(c); }
int tolower(int c) { return TO_LOWER(c); }
int toupper(int c) { return TO_UPPER(c); }

// glibc's macros look in tables, and LLVM IR that was made with its headers calls these to get them.

#define EACH_4(f, c) f(c), f(c + 1), f(c + 2), f(c + 3)
#define EACH_16(f, c) EACH_4(f, c), EACH_4(f, c + 4), EACH_4(f, c + 8), EACH_4(f, c + 12)
#define EACH_64(f, c) EACH_16(f, c), EACH_16(f, c + 16), EACH_16(f, c + 32), EACH_16(f, c + 48)
#define EACH_128(f, c) EACH_64(f, c), EACH_64(f, c + 64)
#define TABLE(type, f)                                                                    \
  static const type table[] = {EACH_128(f, -128), EACH_128(f, 0), EACH_128(f, 128)};      \
  static const type *const start = table + 128;                                           \
  return &start;
#define CLASSES(c) (UPPER(c) | LOWER(c) | ALPHA(c) | DIGIT(c) | XDIGIT(c) | SPACE(c) | PRINT(c) | \
                    GRAPH(c) | BLANK(c) | CNTRL(c) | PUNCT(c) | ALNUM(c))

const void *__ctype_b_loc(void) { TABLE(unsigned short, CLASSES) }
const void *__ctype_tolower_loc(void) { TABLE(int, TO_LOWER) }
const void *__ctype_toupper_loc(void) { TABLE(int, TO_UPPER) }

// stdlib.h

struct int_division { int quot, rem; };
struct long_division { long quot, rem; };
struct int_division div(int a, int b) { return (struct int_division){a / b, a % b}; }
struct long_division ldiv(long a, long b) { return (struct long_division){a / b, a % b}; }

// Clang calls these when both parts of a complex product come out as NaN. C then asks for an
// infinity if a factor or a partial product was infinite.

#define COMPLEX_PRODUCT(real, a, b, c, d)                                                      \
  int left = __builtin_isinf(a) | __builtin_isinf(b), right = __builtin_isinf(c) | __builtin_isinf(d); \
  int overflowed = __builtin_isinf(a * c) | __builtin_isinf(b * d) | __builtin_isinf(a * d) |  \
                   __builtin_isinf(b * c);                                                     \
  if (!(left | right | overflowed)) return __builtin_complex(a * c - b * d, a * d + b * c);    \
  a = direction(a, left), b = direction(b, left), c = direction(c, right), d = direction(d, right); \
  real infinity = __builtin_inf();                                                             \
  return __builtin_complex(infinity * (a * c - b * d), infinity * (a * d + b * c));

static double direction(double part, int is_infinite) {
  if (is_infinite) return __builtin_copysign(__builtin_isinf(part) ? 1 : 0, part);
  return part != part ? __builtin_copysign(0, part) : part;
}

_Complex float __mulsc3(float a, float b, float c, float d) { COMPLEX_PRODUCT(float, a, b, c, d) }
_Complex double __muldc3(double a, double b, double c, double d) { COMPLEX_PRODUCT(double, a, b, c, d) }

// C++ calls these around the initialiser of a function's static variable.

int __cxa_guard_acquire(char *guard) { return !*guard; }
void __cxa_guard_release(char *guard) { *guard = 1; }

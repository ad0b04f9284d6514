// Each function f_* is called as in features.c.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <iostream>
#include <memory>
#include <numeric>
#include <tuple>
#include <vector>

#define F(name) extern "C" void f_##name(int n, int (&a)[64], double (&d)[64])

template <typename T, int N> struct Vector {
  T v[N];
  T &operator[](int i) { return v[i]; }
  Vector operator+(const Vector &other) const {
    Vector sum;
    for (int i = 0; i < N; i++) sum.v[i] = v[i] + other.v[i];
    return sum;
  }
};

F(templates) {
  Vector<double, 3> total{};
  for (int i = 0; i < n; i++) total = total + Vector<double, 3>{{d[i], d[i + 1], 1.0 * a[i]}};
  for (int i = 0; i < 3; i++) d[i] = total[i];
}

struct Filter {
  virtual int apply(int x) const = 0;
  virtual ~Filter() = default;
};
struct Gain : Filter {
  int by;
  explicit Gain(int by) : by(by) {}
  int apply(int x) const override { return x * by; }
};
struct Clamp : Filter {
  int apply(int x) const override { return std::clamp(x, -50, 50); }
};

F(virtual_calls) {
  Gain gain(n);
  Clamp clamp;
  const Filter *chain[] = {&gain, &clamp};
  for (int i = 0; i < n; i++)
    for (const Filter *filter : chain) a[i] = filter->apply(a[i]);
}

F(lambdas) {
  int count = 0;
  auto above = [&, limit = n](int x) { return x > limit && ++count; };
  std::transform(a, a + 16, a + 16, [&](int x) { return above(x) ? x : -x; });
  a[0] = std::count_if(a, a + n, above);
  a[1] = count;
  std::rotate(a + 40, a + 40 + n, a + 55);
}

F(algorithms) {
  std::array<int, 8> b;
  std::copy(a, a + 8, b.begin());
  std::reverse(b.begin(), b.begin() + n);
  std::partial_sum(b.begin(), b.end(), a + 8);
  a[0] = *std::max_element(a + 20, a + 30) + std::accumulate(a, a + n, 0);
  d[0] = std::inner_product(d, d + n, d + 8, 0.0) + std::sqrt(std::abs(d[1]));
  std::fill_n(a + 40, n, 3);
  std::swap(a[50], a[51]);
  auto [low, high] = std::minmax({a[1], a[2], a[3]});
  std::tie(a[1], a[2]) = std::make_pair(high, low);
}

F(vectors) {
  std::vector<double> sums(n);
  std::vector<int> copy(a, a + 10);
  for (int i = 0; i < 20; i++) sums[i % sums.size()] += d[i] * copy.at(i / 2);
  for (int i = 0; i < n; i++) d[i] = sums[i];
}

F(growing_vectors) {
  std::vector<int> positive;
  for (int i = 0; i < 5 * n; i++)
    if (a[i] > 0) positive.push_back(a[i]);
  std::copy(positive.rbegin(), positive.rend(), a);
}

F(new_and_delete) {
  int *scratch = new int[n]();
  auto gain = std::make_unique<Gain>(3);
  for (int i = 0; i < 2 * n; i++) scratch[i / 2] += gain->apply(a[i]);
  std::copy_n(scratch, n, a);
  delete[] scratch;
}

F(complex_numbers) {
  std::complex<double> total;
  for (int i = 0; i < n; i++) total += std::complex<double>(d[i], d[i + 1]) * std::conj(total + 1.0);
  d[0] = total.real(), d[1] = total.imag();
}

struct Table {
  int squares[8];
  Table() { for (int i = 0; i < 8; i++) squares[i] = i * i; }
};
static Table table;
static int first_seen(int x) { static int first = x; return first; }

F(constructors_and_streams) {
  for (int i = 0; i < n; i++) {
    a[i] = table.squares[a[i] & 7] + first_seen(a[i]);
    if (a[i] > 1000) std::cout << "large: " << a[i] << std::endl;
    if (a[i] > 2000) throw a[i];
  }
}

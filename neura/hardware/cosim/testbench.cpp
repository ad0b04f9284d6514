// The system around the accelerator: a host on its control bus, and a memory on its data bus.
//
//   testbench PROGRAM.so MEMORY LATENCY MAX_CYCLES [WAVES.vcd FROM TO]
//
// It loads the firmware and runs it on the file MEMORY. The exit status is one of `Stop`.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <vector>

#include "Vneura_system.h"
#include "testbench.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

namespace {

enum Stop { FINISHED = 0, BROKEN = 1, PAST_LIMIT = 10, STRAY_ACCESS = 11 };

// Of `transfer_latency`, the engine and the data port take so many cycles, and the memory the rest.
constexpr uint64_t READ_OVERHEAD = 3, WRITE_OVERHEAD = 5;
constexpr uint64_t MAX_OWN_MEMORY = 1 << 30;
// A posted write has reached its register after so many cycles.
constexpr int SETTLING_CYCLES = 3;

Vneura_system *top;
uint8_t *memory;
uint64_t memory_bytes, latency, max_cycles;
uint64_t ticks, counted, uncounted;
bool counting;
int cycles_at_rest;

#if VM_TRACE
VerilatedVcdC *waves;
uint64_t first_traced, end_traced;
#endif

[[noreturn]] void stop(Stop why) {
#if VM_TRACE
  if (waves) waves->close();
#endif
  std::fflush(nullptr);
  _exit(why);
}

[[noreturn]] void stray(uint64_t address) {
  std::fprintf(stderr, "address 0x%llx in cycle %llu\n", (unsigned long long)address,
               (unsigned long long)counted);
  stop(STRAY_ACCESS);
}

uint8_t *host_bytes(uint64_t address, uint64_t count) {
  if (address + count > memory_bytes) stray(address);
  return memory + address;
}

// Array 0 reaches the host's memory. Any other has one of its own, which grows as it is used.
uint8_t *word_of(int array, uint32_t address, int bytes) {
  static std::map<int, std::vector<uint8_t>> own_memories;
  const uint64_t start = address / bytes * bytes;
  if (array == 0) return host_bytes(start, bytes);
  std::vector<uint8_t> &own = own_memories[array];
  if (start >= MAX_OWN_MEMORY) stray(address);
  if (own.size() < start + bytes) own.resize(start + bytes);
  return &own[start];
}

// An AXI4 slave that takes a request in every cycle, and answers in order after a fixed time.
class DataMemory {
 public:
  // Looks at the handshakes that the coming clock edge completes.
  void sample() {
    if (top->m_axi_rvalid && top->m_axi_rready) next_beat(reads);
    if (top->m_axi_bvalid && top->m_axi_bready) acknowledgements.pop_front();
    if (top->m_axi_arvalid)
      reads.push_back({top->m_axi_araddr, top->m_axi_arlen + 1u, 1u << top->m_axi_arsize,
                       ticks + latency - READ_OVERHEAD});
    if (top->m_axi_wvalid && top->m_axi_wready) write_beat();
    if (top->m_axi_awvalid)
      writes.push_back({top->m_axi_awaddr, top->m_axi_awlen + 1u, 1u << top->m_axi_awsize, 0});
  }

  // Sets the signals for the cycle that has begun.
  void drive() {
    top->m_axi_arready = top->m_axi_awready = 1;
    top->m_axi_wready = !writes.empty();
    top->m_axi_bvalid = !acknowledgements.empty() && acknowledgements.front() <= ticks;
    top->m_axi_rvalid = !reads.empty() && reads.front().due <= ticks;
    top->m_axi_rid = top->m_axi_bid = top->m_axi_rresp = top->m_axi_bresp = 0;
    if (!top->m_axi_rvalid) return;
    top->m_axi_rlast = reads.front().beats == 1;
    std::memcpy(&top->m_axi_rdata, beat_at(reads.front().address), sizeof top->m_axi_rdata);
  }

 private:
  struct Burst {
    uint64_t address;
    unsigned beats, size;
    uint64_t due;
  };
  std::deque<Burst> reads, writes;
  std::deque<uint64_t> acknowledgements;

  static uint8_t *beat_at(uint64_t address) {
    constexpr uint64_t bytes = sizeof top->m_axi_rdata;
    return host_bytes(address / bytes * bytes, bytes);
  }

  static void next_beat(std::deque<Burst> &bursts) {
    Burst &burst = bursts.front();
    burst.address = (burst.address / burst.size + 1) * burst.size;
    if (--burst.beats == 0) bursts.pop_front();
  }

  void write_beat() {
    uint8_t *target = beat_at(writes.front().address);
    const uint8_t *data = reinterpret_cast<const uint8_t *>(&top->m_axi_wdata);
    for (size_t n = 0; n < sizeof top->m_axi_wdata; n++)
      if (uint64_t{top->m_axi_wstrb} >> n & 1) target[n] = data[n];
    if (writes.front().beats == 1) acknowledgements.push_back(ticks + latency - WRITE_OVERHEAD);
    next_beat(writes);
  }
} data_memory;

void trace(int half) {
#if VM_TRACE
  if (counting && counted >= first_traced && counted < end_traced)
    waves->dump(10 * counted + 5 * half);
#endif
}

void count(uint64_t cycles) {
  uint64_t &tally = counting ? counted : uncounted;
  tally += cycles;
  if (counted > max_cycles || uncounted > 1000000) stop(PAST_LIMIT);
}

// One clock cycle. No output of the accelerator depends on an input of the same cycle, so the
// outputs that are read before it are those that its closing edge sees.
void tick() {
#if VM_TRACE
  top->eval();
#endif
  trace(0);
  if (top->aresetn) data_memory.sample();
  top->aclk = 0;
  top->eval();
  trace(1);
  top->aclk = 1;
  top->eval();
  ticks++;
  data_memory.drive();
  count(1);
}

void write_register(uint32_t offset, uint64_t value) {
  top->s_axil_awaddr = offset;
  top->s_axil_wdata = value;
  top->s_axil_awvalid = top->s_axil_wvalid = 1;
  while (top->s_axil_awvalid || top->s_axil_wvalid) {
    const bool address_taken = top->s_axil_awready, data_taken = top->s_axil_wready;
    tick();
    if (address_taken) top->s_axil_awvalid = 0;
    if (data_taken) top->s_axil_wvalid = 0;
  }
  cycles_at_rest = 0;
}

uint64_t read_register(uint32_t offset) {
  top->s_axil_araddr = offset;
  top->s_axil_arvalid = 1;
  while (top->s_axil_arvalid) {
    const bool taken = top->s_axil_arready;
    tick();
    if (taken) top->s_axil_arvalid = 0;
  }
  while (!top->s_axil_rvalid) tick();
  const uint64_t value = top->s_axil_rdata;
  tick();
  return value;
}

// Cycles in which nothing can change are counted without being simulated.
void spend(uint64_t cycles, int at_rest) {
  for (; cycles && !(at_rest && cycles_at_rest >= SETTLING_CYCLES); cycles--) {
    tick();
    cycles_at_rest = at_rest ? cycles_at_rest + 1 : 0;
  }
  count(cycles);
}

uint64_t count_cycles(int on) {
  counting = on;
  return counted;
}

void map_memory(const char *path) {
  struct stat status;
  const int file = open(path, O_RDWR);
  if (file < 0 || fstat(file, &status) != 0) std::perror(path), stop(BROKEN);
  memory_bytes = status.st_size;
  void *mapped = mmap(nullptr, memory_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) std::perror(path), stop(BROKEN);
  memory = static_cast<uint8_t *>(mapped);
}

}  // namespace

extern "C" long long neura_model_read(int array, int address, int bytes) {
  long long word = 0;
  std::memcpy(&word, word_of(array, address, bytes), bytes);
  return word;
}

extern "C" void neura_model_write(int array, int address, int bytes, int strobe, long long data) {
  uint8_t *word = word_of(array, address, bytes);
  for (int n = 0; n < bytes; n++)
    if (strobe >> n & 1) word[n] = static_cast<uint8_t>(data >> 8 * n);
}

int main(int count, char **arguments) {
  if (count != 5 && count != 8) stop(BROKEN);
  void *program = dlopen(arguments[1], RTLD_NOW);
  void *harness = program ? dlsym(program, "neura_harness") : nullptr;
  if (!harness) std::fprintf(stderr, "%s\n", dlerror()), stop(BROKEN);
  map_memory(arguments[2]);
  latency = std::strtoull(arguments[3], nullptr, 10);
  max_cycles = std::strtoull(arguments[4], nullptr, 10);

  // Every register starts with arbitrary bits, as on a chip, so a missing reset shows.
  Verilated::randReset(2);
  Verilated::randSeed(1);
  top = new Vneura_system;
#if VM_TRACE
  first_traced = std::strtoull(arguments[6], nullptr, 10);
  end_traced = std::strtoull(arguments[7], nullptr, 10);
  Verilated::traceEverOn(true);
  waves = new VerilatedVcdC;
  top->trace(waves, 99);
  waves->open(arguments[5]);
#endif
  top->s_axil_awvalid = top->s_axil_wvalid = top->s_axil_arvalid = 0;
  top->s_axil_bready = top->s_axil_rready = 1;
  top->s_axil_wstrb = sizeof top->s_axil_wdata == 8 ? 0xff : 0xf;
  top->aresetn = 0;
  data_memory.drive();
  tick();
  top->aresetn = 1;

  const neura_testbench bench = {memory, write_register, read_register, spend, count_cycles};
  reinterpret_cast<void (*)(const neura_testbench *)>(harness)(&bench);
  stop(FINISHED);
}

// Finds the true dependences of loops by running them.
//
// Nests are built with -fsanitize=thread and linked against this in place of the sanitizer, so the
// compiler itself reports every read and write. A nest runs on a stack of its own, which is copied
// at the start of each iteration; with a log of the other writes, any iteration can then be run
// again. That is how a reduction is checked: its iterations really run in other orders.
//
// Prints "nest line inputs finding names..." for each loop of each run.
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

extern char data_start;

namespace {

// All but ORDINARY break one assumption on purpose. oracle.py lists them in the same order.
enum Inputs { ORDINARY, OVERLAPPING, SHORT_ROWS, ZERO_STRIDE };
const Inputs RUNS[] = {ORDINARY, ORDINARY, ORDINARY, ORDINARY, ORDINARY, ORDINARY,
                       OVERLAPPING, SHORT_ROWS, ZERO_STRIDE};
enum Finding { TOO_SHORT, INDEPENDENT, COMMUTATIVE, DEPENDENT };
const char* const FINDINGS[] = {"too-short", "independent", "commutative", "dependent"};

const size_t BLOCK_INTS = 2048, BLOCK_LEAD = 128, GAP_BYTES = 256, MAX_EVENTS = 1000000;
alignas(64) char nest_stack[1 << 18];
alignas(64) char arena[1 << 24];
char* const STACK_TOP = nest_stack + sizeof nest_stack;

// A variable or an allocation. Each of its bytes is a cell, numbered from first_cell.
struct Object {
    char* start;
    size_t size, first_cell;
    bool can_be_induction, outlives_nest;
    std::vector<const char*> names;
};
struct Event {
    char* address;
    size_t size, cell, saved_at;
    int object;
    bool is_write;
};
struct Moment {
    size_t position;
    std::vector<char> stack;
    jmp_buf resume;
};
// One execution of a loop, from entry to exit.
struct Execution {
    int line;
    std::vector<int> visible;
    size_t cells_at_entry;
    std::vector<Moment*> moments;  // The start of each iteration, then the exit.
    bool abandoned;
    int iterations() const { return int(moments.size()) - 1; }
};
using Cells = std::map<size_t, int>;  // To the object that holds the cell.
using Bytes = std::map<size_t, char>;

enum { SETUP, RECORDING, REPLAYING, JUDGING } phase;
int nest_number;
Inputs inputs;
// Apart, so that a nest gets the same inputs whether or not its loops are judged.
std::mt19937 chance, shuffling;
int sizes[2];
size_t arena_used, cell_count, position;
int* shared_block;
unsigned overlapping_pointers;
std::vector<Object> objects;
std::vector<int> visible;
std::vector<Event> events;
std::vector<char> saved;
std::deque<Moment> moments;
std::vector<Execution> open_loops, finished;

jmp_buf replay_end;
enum { REPLAY_DONE = 1, REPLAY_ASTRAY };
int replayed_line;
size_t replay_steps;
Cells replay_writes;
std::vector<std::pair<char*, char>> replay_undo;

// ---- Recording

[[noreturn]] void go_astray(const char* why) {
    if (phase == REPLAYING) _longjmp(replay_end, REPLAY_ASTRAY);
    fprintf(stderr, "nest %d %s\n", nest_number, why);
    _Exit(1);
}

bool on_stack(const char* address) { return address >= nest_stack && address < STACK_TOP; }

// Such as a table of virtual functions. Variables, which start at data_start, all have to be watched.
bool is_constant_data(const char* address, bool is_write) { return !is_write && address < &data_start; }

int object_at(const void* address) {
    for (size_t at = visible.size(); at--;) {
        const Object& object = objects[visible[at]];
        if (size_t((const char*)address - object.start) < object.size) return visible[at];
    }
    return -1;
}

template <class Test> void forget(Test is_gone) {
    visible.erase(std::remove_if(visible.begin(), visible.end(), is_gone), visible.end());
}

void add_object(const char* name, const void* start, size_t size, bool can_be_induction, bool outlives) {
    visible.push_back(objects.size());
    objects.push_back({(char*)start, size, cell_count, can_be_induction, outlives, {}});
    if (name) objects.back().names.push_back(name);
    cell_count += size;
}

void* allocate(const char* name, size_t size) {
    char* start = arena + arena_used + GAP_BYTES;
    arena_used += (size + GAP_BYTES + 15) / 16 * 16;
    if (arena_used > sizeof arena) go_astray("runs out of memory");
    memset(start, 0, size);
    if (phase != REPLAYING) add_object(name, start, size, false, phase == SETUP);
    return start;
}

void replay_access(char* address, size_t size, bool is_write, int object) {
    if (++replay_steps > MAX_EVENTS) go_astray("does not end");
    if (!is_write) return;
    if (object < 0 && !on_stack(address) && size_t(address - arena) >= sizeof arena) go_astray("strays");
    for (char* byte = address; byte < address + size; byte++) {
        if (!on_stack(byte)) replay_undo.push_back({byte, *byte});
        if (object >= 0) replay_writes[objects[object].first_cell + (byte - objects[object].start)] = object;
    }
}

void record(const void* where, size_t size, bool is_write) {
    if (phase == SETUP || size == 0) return;
    char* address = (char*)where;
    int object = object_at(address);
    if (object >= 0 && address + size > objects[object].start + objects[object].size) go_astray("overruns");
    if (phase == REPLAYING) return replay_access(address, size, is_write, object);
    if (object < 0) {
        // What is left on the stack is the compiler's temporaries, and counters that only a header changes.
        if (on_stack(address) || is_constant_data(address, is_write)) return;
        go_astray("touches memory that is not watched");
    }
    if (events.size() > MAX_EVENTS) go_astray("does not end");
    size_t cell = objects[object].first_cell + (address - objects[object].start);
    events.push_back({address, size, cell, saved.size(), object, is_write});
    if (is_write) saved.insert(saved.end(), address, address + size);
}

__attribute__((noinline)) void copy_stack(Moment* moment) {
    moment->stack.assign((char*)__builtin_frame_address(0), STACK_TOP);
}

Moment* add_moment() {
    moments.emplace_back().position = events.size();
    open_loops.back().moments.push_back(&moments.back());
    return &moments.back();
}

// ---- Going back in time

// A write's saved bytes are swapped with memory, which undoes it going back and redoes it going on.
void seek(size_t target) {
    while (position != target) {
        const Event& event = position < target ? events[position++] : events[--position];
        if (event.is_write && !on_stack(event.address))
            std::swap_ranges(event.address, event.address + event.size, &saved[event.saved_at]);
    }
}

void restore(const Moment* moment) {
    seek(moment->position);
    memcpy(STACK_TOP - moment->stack.size(), moment->stack.data(), moment->stack.size());
}

char* address_of(size_t cell, int object) {
    return objects[object].start + (cell - objects[object].first_cell);
}

Bytes contents(const Cells& cells) {
    Bytes bytes;
    for (auto [cell, object] : cells) bytes[cell] = *address_of(cell, object);
    return bytes;
}

// ---- Judging

bool is_live_after(const Execution& loop, size_t cell, int object) {
    for (size_t at = loop.moments.back()->position; at < events.size(); at++)
        if (cell - events[at].cell < events[at].size) return !events[at].is_write;
    return objects[object].outlives_nest;
}

// Whether what `event` touches moves by the same amount in every iteration.
bool is_induction(const Execution& loop, const Event& event) {
    if (!objects[event.object].can_be_induction || event.size > 8) return false;
    std::set<uint64_t> steps;
    uint64_t previous = 0;
    for (const Moment* moment : loop.moments) {
        restore(moment);
        uint64_t value = 0;
        memcpy(&value, event.address, event.size);
        if (moment != loop.moments[0]) steps.insert((value - previous) << (64 - 8 * event.size));
        previous = value;
    }
    return steps.size() == 1;
}

// The cells that iterations fight over, other than induction variables and what can be made private.
Cells conflicts(const Execution& loop) {
    struct History {
        const Event* first;
        int last_touched, last_written;
        bool is_shared, read_before_written;
    };
    static std::vector<History> histories;
    histories.resize(std::max(histories.size(), cell_count));
    std::vector<size_t> touched;
    for (int iteration = 0; iteration < loop.iterations(); iteration++) {
        size_t end = loop.moments[iteration + 1]->position;
        for (size_t at = loop.moments[iteration]->position; at < end; at++) {
            const Event& event = events[at];
            // What is declared inside the loop is new in each iteration, unless it is static.
            if (event.cell >= loop.cells_at_entry && !objects[event.object].outlives_nest) continue;
            for (size_t cell = event.cell; cell < event.cell + event.size; cell++) {
                History& history = histories[cell];
                if (!history.first) {
                    history = {&event, iteration, -1, false, false};
                    touched.push_back(cell);
                }
                history.is_shared |= history.last_touched != iteration;
                history.last_touched = iteration;
                if (event.is_write) history.last_written = iteration;
                history.read_before_written |= history.last_written != iteration;
            }
        }
    }
    Cells found;
    std::map<const Event*, bool> inductions;
    for (size_t cell : touched) {
        History history = histories[cell];
        histories[cell].first = nullptr;
        if (!history.is_shared || history.last_written < 0) continue;
        int object = history.first->object;
        if (history.read_before_written) {
            if (!inductions.count(history.first))
                inductions[history.first] = is_induction(loop, *history.first);
            if (!inductions[history.first]) found[cell] = object;
        } else if (history.last_written != loop.iterations() - 1 && is_live_after(loop, cell, object)) {
            found[cell] = object;
        }
    }
    return found;
}

__attribute__((noinline)) bool runs_to_its_end(Moment* moment) {
    phase = REPLAYING;
    int outcome = _setjmp(replay_end);
    if (outcome == 0) _longjmp(moment->resume, 1);
    phase = JUDGING;
    return outcome == REPLAY_DONE;
}

// Runs one iteration again. `shared` gives what the conflicting cells hold before, if it is not empty,
// and after; `results` gets whatever else the iteration leaves behind that is read after the loop.
bool replay(const Execution& loop, int iteration, const Cells& conflicting, Bytes& shared, Bytes& results) {
    restore(loop.moments[iteration]);
    replay_undo.clear(), replay_writes.clear();
    replayed_line = loop.line, replay_steps = 0;
    for (auto [cell, byte] : shared) {
        char* address = address_of(cell, conflicting.at(cell));
        replay_undo.push_back({address, *address});
        *address = byte;
    }
    size_t arena_before = arena_used;
    bool ended = runs_to_its_end(loop.moments[iteration]);
    arena_used = arena_before;
    shared = contents(conflicting);
    for (auto [cell, object] : replay_writes)
        if (!conflicting.count(cell)) results[cell] = *address_of(cell, object);
    for (size_t at = replay_undo.size(); at--;) *replay_undo[at].first = replay_undo[at].second;
    return ended;
}

bool differ_where_it_matters(const Execution& loop, const Bytes& one, const Bytes& other) {
    for (auto [cell, byte] : one) {
        auto match = other.find(cell);
        if (match != other.end() && match->second == byte) continue;
        for (int object : visible)
            if (cell - objects[object].first_cell < objects[object].size && is_live_after(loop, cell, object))
                return true;
    }
    return false;
}

// Whether other orders of the iterations leave the same in the conflicting cells, and everywhere else.
bool commutes(const Execution& loop, const Cells& conflicting) {
    visible = loop.visible;
    for (size_t object = 0; object < objects.size(); object++)
        if (objects[object].outlives_nest) visible.push_back(object);
    restore(loop.moments.front());
    const Bytes before = contents(conflicting);
    restore(loop.moments.back());
    const Bytes after = contents(conflicting);

    std::vector<int> order;
    std::vector<Bytes> expected(loop.iterations());
    for (int iteration = loop.iterations(); iteration--;) {
        Bytes shared;
        if (!replay(loop, iteration, conflicting, shared, expected[iteration]))
            go_astray("cannot be replayed");
        order.push_back(iteration);
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        Bytes shared = before;
        for (int iteration : order) {
            Bytes results;
            if (!replay(loop, iteration, conflicting, shared, results) ||
                differ_where_it_matters(loop, results, expected[iteration]) ||
                differ_where_it_matters(loop, expected[iteration], results))
                return false;
        }
        if (shared != after) return false;
        std::shuffle(order.begin(), order.end(), shuffling);
    }
    return true;
}

void judge_and_print() {
    std::map<int, Finding> worst;
    std::map<int, std::set<int>> contested;
    for (const Execution& loop : finished) {
        Finding& finding = worst[loop.line];
        if (loop.abandoned) finding = DEPENDENT;
        if (finding == DEPENDENT || loop.iterations() < 2) continue;
        Cells conflicting = conflicts(loop);
        if (conflicting.empty()) finding = std::max(finding, INDEPENDENT);
        else finding = commutes(loop, conflicting) ? COMMUTATIVE : DEPENDENT;
        for (auto [cell, object] : conflicting) contested[loop.line].insert(object);
    }
    for (auto [line, finding] : worst) {
        printf("%d %d %d %s", nest_number, line, inputs, FINDINGS[finding]);
        for (int object : contested[line]) {
            printf(" ");
            for (const char* name : objects[object].names) printf("%s,", name);
        }
        printf("\n");
    }
}

void catch_crashes() {
    static char signal_stack[1 << 16];
    stack_t alternate = {signal_stack, 0, sizeof signal_stack};
    sigaltstack(&alternate, nullptr);
    struct sigaction action = {};
    action.sa_handler = [](int) { go_astray("crashes"); };
    action.sa_flags = SA_ONSTACK | SA_NODEFER;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) sigaction(signal, &action, nullptr);
}

}  // namespace

extern "C" {

void run_nest(int number, void (*drive)()) {
    catch_crashes();
    nest_number = number;
    chance.seed(number), shuffling.seed(number);
    for (Inputs kind : RUNS) {
        inputs = kind, phase = SETUP, shared_block = nullptr, arena_used = cell_count = 0;
        objects.clear(), visible.clear(), events.clear(), saved.clear(), moments.clear(), finished.clear();
        for (int& size : sizes) size = 3 + chance() % 5;
        overlapping_pointers = chance() % 3;
        ucontext_t here, nest;
        getcontext(&nest);
        nest.uc_stack.ss_sp = nest_stack, nest.uc_stack.ss_size = sizeof nest_stack, nest.uc_link = &here;
        makecontext(&nest, drive, 0);
        swapcontext(&here, &nest);
        phase = JUDGING, position = events.size();
        if (!open_loops.empty()) go_astray("leaves a loop unseen");
        judge_and_print();
        seek(0);  // Static locals start afresh in the next run.
    }
}

// ---- Called by the instrumented text

void trace_start() { phase = RECORDING; }

void trace_enter(int line) {
    if (phase == RECORDING) open_loops.push_back({line, visible, cell_count, {}, false});
}

void trace_iteration(int line) {
    if (phase == RECORDING) {
        Moment* moment = add_moment();
        if (_setjmp(moment->resume) == 0) copy_stack(moment);
    } else if (line == replayed_line) {
        _longjmp(replay_end, REPLAY_DONE);
    }
}

void trace_abandon(int line) {
    if (phase == RECORDING) open_loops.back().abandoned = true;
    else if (line == replayed_line) go_astray("leaves early");
}

void trace_leave(int line) {
    if (phase == RECORDING) {
        if (open_loops.back().line != line) go_astray("leaves a loop unseen");
        copy_stack(add_moment());
        finished.push_back(std::move(open_loops.back()));
        open_loops.pop_back();
    } else if (line == replayed_line) {
        _longjmp(replay_end, REPLAY_DONE);
    }
}

void trace_variable(const char* name, const void* address, size_t size, bool can_be_induction) {
    bool is_static = !on_stack((const char*)address);
    if (phase == REPLAYING || (is_static && object_at(address) >= 0)) return;
    forget([&](int object) { return objects[object].start == address; });
    add_object(name, address, size, can_be_induction, is_static || phase == SETUP);
}

void trace_alias(const char* name, const void* address) {
    int object = phase == REPLAYING ? -1 : object_at(address);
    if (object < 0) return;
    std::vector<const char*>& names = objects[object].names;
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

// ---- Inputs

void input_fill(void* ints, size_t bytes) {
    static std::vector<int> pool;
    for (std::mt19937 fixed; pool.size() < 4 * BLOCK_INTS;) pool.push_back(int(fixed() % 19) - 9);
    memcpy(ints, &pool[chance() % (2 * BLOCK_INTS)], bytes);
}

int input_size(int which) { return sizes[which]; }
int input_pitch() { return inputs == SHORT_ROWS ? 2 : 40; }
int input_stride() { return inputs == ZERO_STRIDE ? 0 : 1 + chance() % 3; }

int* input_ints_apart(const char* name) {
    int* block = (int*)allocate(name, BLOCK_INTS * sizeof(int));
    input_fill(block, BLOCK_INTS * sizeof(int));
    return block + BLOCK_LEAD;
}

int* input_ints(const char* name) {
    if (inputs != OVERLAPPING) return input_ints_apart(name);
    if (!shared_block) shared_block = input_ints_apart(name);
    trace_alias(name, shared_block);
    return shared_block + overlapping_pointers++ % 3;
}

int** input_rows(const char* name) {
    int** rows = (int**)allocate(name, 16 * sizeof(int*));
    int* first = input_ints(name);
    for (int row = 0; row < 16; row++)
        rows[row] = first + (inputs == OVERLAPPING ? row % 2 : row * 7 % 16 * 32);
    return rows;
}

int* input_indices(const char* name) {
    int* block = (int*)allocate(name, 128 * sizeof(int));
    for (int at = 0; at < 128; at++) block[at] = chance() % 5;
    return block;
}

// Sums of these are exact in any order, yet an int cannot hold them.
float* input_halves(const char* name) {
    float* block = (float*)allocate(name, 128 * sizeof(float));
    for (int at = 0; at < 128; at++) block[at] = (int(chance() % 19) - 9) * 0.5f;
    return block;
}

// ---- Called by the compiler's instrumentation, or through the linker's --wrap

#define ACCESSES(size) \
    void __tsan_read##size(void* address) { record(address, size, false); } \
    void __tsan_write##size(void* address) { record(address, size, true); }
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)
void __tsan_read_range(void* address, size_t size) { record(address, size, false); }
void __tsan_write_range(void* address, size_t size) { record(address, size, true); }
void __tsan_vptr_update(void* address, void*) { record(address, sizeof(void*), true); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}

void __tsan_func_exit() {
    char* ending_frame = (char*)__builtin_frame_address(1);
    if (phase != RECORDING) return;
    forget([&](int object) {
        return on_stack(objects[object].start) && objects[object].start < ending_frame;
    });
}

void* __wrap_memmove(void* to, const void* from, size_t size) {
    record(from, size, false), record(to, size, true);
    return memmove(to, from, size);
}
void* __wrap_memcpy(void* to, const void* from, size_t size) { return __wrap_memmove(to, from, size); }
void* __wrap_memset(void* to, int byte, size_t size) {
    record(to, size, true);
    return memset(to, byte, size);
}
// Nothing is freed, so that iterations can still be replayed when the nest has returned.
void* __wrap_malloc(size_t size) { return allocate(nullptr, size); }
void* __wrap__Znwm(size_t size) { return allocate(nullptr, size); }
void __wrap_free(void*) {}
void __wrap__ZdlPv(void*) {}
void __wrap__ZdlPvm(void*, size_t) {}
}

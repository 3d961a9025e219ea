/* What GCC's code calls, and old systems' libstdc++ does not export.
 *
 * The static libstdc++ has these too, but beside second copies of the terminate handler and the
 * standard streams, which must stay shared. The layout is the Itanium C++ ABI's. */
#include <stddef.h>
#include <unwind.h>

#pragma GCC visibility push(hidden)

typedef void (*handler)(void);

struct thrown {
  int references;
  struct {
    void* type;
    void (*destructor)(void*);
    handler unexpected;
    handler terminate;
    void* next;
    int handler_count;
    int handler_switch;
    void* personality_state[4];
    struct _Unwind_Exception unwind;
  } header;
};

struct exception_ptr {
  void* object;
};

#pragma GCC visibility push(default)
struct globals {
  void* caught;
  unsigned uncaught;
}* __cxa_get_globals(void);
void* __cxa_begin_catch(void* unwind);
void __cxa_free_exception(void* object);
void start_streams(char* init) __asm__("_ZNSt8ios_base4InitC1Ev");
void terminate(void) __asm__("_ZSt9terminatev");
#pragma GCC visibility pop

static struct thrown* thrown_of(void* object) { return (struct thrown*)object - 1; }

static void drop_reference(void* object) {
  struct thrown* thrown = thrown_of(object);
  if (__atomic_sub_fetch(&thrown->references, 1, __ATOMIC_ACQ_REL) != 0) return;
  if (thrown->header.destructor) thrown->header.destructor(object);
  __cxa_free_exception(object);
}

void add_reference(struct exception_ptr*) __asm__("_ZNSt15__exception_ptr13exception_ptr9_M_addrefEv");
void add_reference(struct exception_ptr* self) {
  if (self->object) __atomic_add_fetch(&thrown_of(self->object)->references, 1, __ATOMIC_ACQ_REL);
}

void release(struct exception_ptr*) __asm__("_ZNSt15__exception_ptr13exception_ptr10_M_releaseEv");
void release(struct exception_ptr* self) {
  if (self->object) drop_reference(self->object);
  self->object = NULL;
}

#if __GNUC__ >= 13

/* <iostream> now leaves starting the streams to libstdc++, and an old one does not do it. */
void streams_marker(void) __asm__("_ZSt21ios_base_library_initv");
__attribute__((constructor(101))) void streams_marker(void) {
  static char init;
  start_streams(&init);
}

void __cxa_call_terminate(void* unwind) {
  if (unwind) __cxa_begin_catch(unwind);
  terminate();
}

#endif

#ifdef MANYLINUX_2_17 /* std::make_exception_ptr and std::uncaught_exceptions */

void construct(struct exception_ptr*, void*) __asm__("_ZNSt15__exception_ptr13exception_ptrC1EPv");
void construct(struct exception_ptr* self, void* object) {
  self->object = object;
  add_reference(self);
}

static void clean_up(_Unwind_Reason_Code reason, struct _Unwind_Exception* unwind) {
  if (reason != _URC_FOREIGN_EXCEPTION_CAUGHT && reason != _URC_NO_REASON) terminate();
  drop_reference(unwind + 1);
}

struct thrown* __cxa_init_primary_exception(void* object, void* type, void (*destructor)(void*)) {
  struct thrown* thrown = thrown_of(object);
  thrown->references = 0;
  thrown->header.type = type;
  thrown->header.destructor = destructor;
  thrown->header.unexpected = terminate;
  thrown->header.terminate = terminate;
  thrown->header.unwind.exception_class = 0x474e5543432b2b00; /* GNUCC++ */
  thrown->header.unwind.exception_cleanup = clean_up;
  return thrown;
}

int uncaught_exceptions(void) __asm__("_ZSt19uncaught_exceptionsv");
int uncaught_exceptions(void) { return __cxa_get_globals()->uncaught; }

#endif

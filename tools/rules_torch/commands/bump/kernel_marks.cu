// Each kind of function that can hold a mark, for kernel_reuse.py. A kernel reaches those with
// REACHED, and none with UNREACHED. They are never run.
#define MARK(kind, number) static char rules_torch_unequal_##kind##number __attribute__((unused));
#define NUMBERED(kind, number) MARK(kind, number)
#define REACHED NUMBERED(1, __LINE__)
#define UNREACHED NUMBERED(2, __LINE__)

__device__ int plain(int x) { REACHED return x; }
__device__ int plain(float x) { UNREACHED return x; }
static __device__ __forceinline__ int forced(int x) { REACHED return x; }
inline __host__ __device__ void nothing() { REACHED }
extern "C" __device__ int as_c(int x) { REACHED return x; }
extern "C" { static __device__ int private_c(int x) { REACHED return x; } }
__attribute__((abi_tag("tag"))) __device__ inline int tagged() { REACHED return 1; }
namespace {
struct Hidden { __device__ int get() { REACHED return 1; } };
__device__ int hidden(Hidden h) { REACHED return h.get(); }
__global__ void hidden_kernel() { REACHED }
}
namespace outer { inline namespace inner {
struct Base {
  __device__ Base() { REACHED }
  __device__ Base(int) { REACHED }
  __device__ Base(float) { UNREACHED }
  __device__ virtual ~Base() { REACHED }
  __device__ virtual int get() { REACHED return 1; }
  __device__ operator int() const { REACHED return 1; }
  friend __device__ int operator+(const Base&, const Base&) { REACHED return 1; }
};
struct Heir : Base { using Base::Base; };
static __device__ int nested(Base*, Heir*) { REACHED return 1; }
template <class T, int N> struct Box {
  template <class U> static __device__ T get(U) { REACHED return N; }
  static __device__ T never() { UNREACHED return N; }
};
template <class T> static __device__ T same(T x) { REACHED return x; }
template <> __device__ inline char same(char x) { REACHED return x; }
}}
extern "C" __global__ void c_kernel() { REACHED }
static __global__ void private_kernel(outer::Base*) { REACHED }
template <class T> __global__ void any_kernel(T) { REACHED }
template <class T> __global__ void unused_kernel(T) { UNREACHED }

__global__ void all(int* out) {
  using namespace outer;
  Heir first, second(1);
  nothing();
  *out = plain(1) + forced(1) + as_c(1) + private_c(1) + tagged() + hidden({}) + (first + second);
  *out += int(first) + nested(&first, &second) + Box<int, 1>::get(1.0) + same(1) + same('a');
}
void launch() {
  hidden_kernel<<<1, 1>>>();
  private_kernel<<<1, 1>>>(nullptr);
  any_kernel<<<1, 1>>>(1);
}

// An all-reduce between two processes on one GPU. With one rank, NCCL would only copy.

#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/check.cuh"

namespace {

void check(ncclResult_t result) {
  if (result == ncclSuccess) return;
  std::printf("NCCL: %s\n", ncclGetErrorString(result));
  std::exit(1);
}

__global__ void set(int* result, int value) { *result = value; }

}  // namespace

int main() {
  int channel[2];
  if (pipe(channel) != 0) return 1;
  const int rank = fork() == 0 ? 1 : 0;
  close(channel[rank]);
  require_gpu();

  // NCCL lets two ranks share a GPU only if it takes them for two hosts.
  setenv("NCCL_HOSTID", rank ? "second" : "first", 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_NET", "Socket", 1);
  ncclUniqueId id;
  if (rank == 0) check(ncclGetUniqueId(&id));
  if ((rank ? read(channel[0], &id, sizeof id) : write(channel[1], &id, sizeof id)) != sizeof id) return 1;
  ncclComm_t communicator;
  check(ncclCommInitRank(&communicator, 2, id, rank));

  const auto reduce = [&](ncclRedOp_t operation) {
    return [=](int* result) {
      set<<<1, 1>>>(result, rank ? 7 : 5);
      check(ncclAllReduce(result, result, 1, ncclInt, operation, communicator, nullptr));
    };
  };
  expect("sum", 12, reduce(ncclSum));
  expect("product", 35, reduce(ncclProd));
  check(ncclCommDestroy(communicator));

  int status = 0;
  if (rank == 0) wait(&status);
  return status != 0;
}

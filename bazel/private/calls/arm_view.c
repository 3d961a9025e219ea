/* Preloaded into a project's build, so that this machine passes for an Arm one: `uname` says
   aarch64, and a program for aarch64 runs under qemu. No build system has to cross-compile.

   Some callers have used vfork, so nothing here allocates memory. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

typedef char* const Words[];

static __typeof__(execvpe)* next_execvpe;
static __typeof__(posix_spawn)* next_spawn;
static __typeof__(posix_spawnp)* next_spawnp;
/* Takes the name that the program is to see, its path and its arguments. */
static char emulator[PATH_MAX];

__attribute__((constructor)) static void start(void) {
  Dl_info own;
  next_execvpe = dlsym(RTLD_NEXT, "execvpe");
  next_spawn = dlsym(RTLD_NEXT, "posix_spawn");
  next_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
  dladdr(emulator, &own);
  int folder = strrchr(own.dli_fname, '/') - own.dli_fname;
  snprintf(emulator, sizeof emulator, "%.*s/emulate", folder, own.dli_fname);
}

static int is_for_arm(const char* path) {
  Elf64_Ehdr header;
  int file = access(path, X_OK) ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return 0;
  int is_whole = read(file, &header, sizeof header) == sizeof header;
  close(file);
  return is_whole && !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_AARCH64;
}

static const char* on_path(const char* name, char found[PATH_MAX]) {
  const char* rest = strchr(name, '/') ? NULL : getenv("PATH");
  while (rest) {
    int length = strcspn(rest, ":");
    snprintf(found, PATH_MAX, "%.*s%s%s", length, rest, length ? "/" : "./", name);
    if (!access(found, X_OK)) return found;
    rest = rest[length] ? rest + length + 1 : NULL;
  }
  return strchr(name, '/') ? name : "";
}

static size_t count(Words words) {
  size_t found = 0;
  while (words[found]) found++;
  return found;
}

/* `room` has space for four more words than `words`. */
static char** emulated(const char* path, Words words, char** room) {
  char** next = room;
  *next++ = emulator;
  *next++ = *words ? *words++ : "";
  *next++ = (char*)path;
  while ((*next++ = *words++)) continue;
  return room;
}

int uname(struct utsname* system) {
  int status = syscall(SYS_uname, system);
  if (!status) strcpy(system->machine, "aarch64");
  return status;
}

int execve(const char* path, Words words, Words variables) {
  if (!is_for_arm(path)) return syscall(SYS_execve, path, words, variables);
  char* room[count(words) + 4];
  return syscall(SYS_execve, emulator, emulated(path, words, room), variables);
}

int execv(const char* path, Words words) { return execve(path, words, environ); }

int execvpe(const char* name, Words words, Words variables) {
  char found[PATH_MAX];
  const char* path = on_path(name, found);
  if (!next_execvpe) start();
  return is_for_arm(path) ? execve(path, words, variables) : next_execvpe(name, words, variables);
}

int execvp(const char* name, Words words) { return execvpe(name, words, environ); }

int posix_spawn(pid_t* process, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, Words words, Words variables) {
  if (!next_spawn) start();
  if (!is_for_arm(path)) return next_spawn(process, path, actions, attributes, words, variables);
  char* room[count(words) + 4];
  return next_spawn(process, emulator, actions, attributes, emulated(path, words, room), variables);
}

int posix_spawnp(pid_t* process, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, Words words, Words variables) {
  char found[PATH_MAX];
  const char* path = on_path(name, found);
  if (!next_spawnp) start();
  if (is_for_arm(path)) return posix_spawn(process, path, actions, attributes, words, variables);
  return next_spawnp(process, name, actions, attributes, words, variables);
}

// The settings that a test gives a stand-in, read anew at every call.
//
// Every stand-in obeys these:
//   hang      listing the devices never returns
//   crash     listing the devices ends the process with a segmentation fault
//   chatter   listing the devices prints to standard output

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MACHINE (-1)

// setting returns the number on the line "[DEVICE] NAME [NUMBER]": 1 if the line
// has none, and 0 if there is no such line.
static long long setting(int device, const char *name) {
  FILE *file = fopen(getenv("STANDIN_SETTINGS"), "r");
  if (!file) return 0;
  char line[256], word[64];
  long long found = 0;
  while (!found && fgets(line, sizeof line, file)) {
    int which = MACHINE, skip = 0;
    long long number = 1;
    sscanf(line, "%d%n", &which, &skip);
    if (sscanf(line + skip, "%63s %lld", word, &number) >= 1 && which == device && !strcmp(word, name)) found = number;
  }
  fclose(file);
  return found;
}

static void note_pid(void) {
  char path[4096];
  snprintf(path, sizeof path, "%s.pid", getenv("STANDIN_SETTINGS"));
  FILE *file = fopen(path, "w");
  if (!file) return;
  fprintf(file, "%d\n", (int)getpid());
  fclose(file);
}

static void misbehave(void) {
  if (setting(MACHINE, "chatter")) {
    printf("{\"error\": \"a library's own output\"}\nwith no newline");
    fflush(stdout);
  }
  if (setting(MACHINE, "crash")) *(volatile int *)0 = 0;
  if (setting(MACHINE, "hang"))
    for (;;) pause();
}

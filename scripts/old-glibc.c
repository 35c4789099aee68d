// Linked into the programs that dist.sh builds for an old glibc: the calls that
// a newer one's headers make under names which the old one lacks.

int __res_search(const char *name, int class, int type, unsigned char *answer, int size);

// Hidden, because on a newer glibc the two names are one function.
__attribute__((visibility("hidden")))
int res_search(const char *name, int class, int type, unsigned char *answer, int size) {
	return __res_search(name, class, type, answer, size);
}

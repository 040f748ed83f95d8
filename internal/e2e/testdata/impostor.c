/* impostor FILE maps FILE as code, runs none of it, and waits for stdin to end. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int fd = open(argv[1], O_RDONLY);

	if (mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED) {
		perror(argv[1]);
		return 1;
	}
	dprintf(1, "@ready %d\n", getpid());
	while (getchar() != EOF)
		;
	return 0;
}

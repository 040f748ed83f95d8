/*
 * embed LIBJVM OPTION [COMMAND...] is a program that is not called java. After a
 * line on stdin it loads LIBJVM and runs Workload. On SIGUSR1 it execs COMMAND.
 */
#include <dlfcn.h>
#include <jni.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static char **successor;

static void become_successor(int signal)
{
	execv(successor[0], successor);
	_exit(1);
}

static int fail(const char *what)
{
	fprintf(stderr, "embed: %s\n", what);
	return 1;
}

int main(int argc, char **argv)
{
	JavaVMOption options[] = { { argv[2] }, { "-XX:+UseSerialGC" } };
	JavaVMInitArgs args = { JNI_VERSION_1_8, 2, options };
	JavaVM *vm;
	JNIEnv *env;
	char newline;

	successor = argv + 3;
	signal(SIGUSR1, become_successor);
	dprintf(1, "@waiting\n");
	if (read(0, &newline, 1) != 1)
		return fail("stdin ended");

	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
	if (!library)
		return fail(dlerror());
	jint (*create)(JavaVM **, JNIEnv **, void *) = dlsym(library, "JNI_CreateJavaVM");
	if (create(&vm, &env, &args) != JNI_OK)
		return fail("cannot create the JVM");
	jclass workload = (*env)->FindClass(env, "Workload");
	if (!workload)
		return fail("no class Workload");
	(*env)->CallStaticVoidMethod(env, workload, (*env)->GetStaticMethodID(env, workload, "main", "([Ljava/lang/String;)V"), NULL);
	return fail("Workload.main returned");
}

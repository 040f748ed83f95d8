/* The native method of Shop.java. */
#include <jni.h>

JNIEXPORT void JNICALL Java_Shop_newGlobalRef(JNIEnv *env, jclass shop, jobject object)
{
	(*env)->NewGlobalRef(env, object);
}

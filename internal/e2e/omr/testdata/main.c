/* Apart from collector.c so that that can be a library. */
int serve(void);

int main(void)
{
	return serve();
}

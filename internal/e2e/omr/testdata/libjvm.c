/* A libjvm.so with the one export by which jvmsight tells OpenJ9's from HotSpot's. */
void pre_block(void)
{
}

// Measures stdio where its buffers meet the kernel.
//
// glibc's streams reach their files through a table of functions, and not through `read` and `write`. Replacing those
// in the table sees each byte once, whether it came by `fprintf`, by an inlined `putc` or by the flush at exit, and
// costs a buffered call nothing.
#pragma once

namespace parscope::io {

void measure_streams();

}  // namespace parscope::io

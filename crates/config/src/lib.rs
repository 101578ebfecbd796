//! Every setting once, and the files that set them.

shared_library('cuda', '../tests/cuda-standin.c', soversion: '1', build_by_default: false)

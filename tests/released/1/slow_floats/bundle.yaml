format_version: 1
kernels: [kernel_0]
files: [array.yaml, host.yaml, schedule.yaml, kernel_0.yaml, kernel_0.asm]

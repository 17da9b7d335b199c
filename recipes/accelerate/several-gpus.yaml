compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 2  # one for each GPU; --num_processes overrides it
mixed_precision: "no"  # the run chooses bf16 itself where the hardware has it

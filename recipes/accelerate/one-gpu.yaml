compute_environment: LOCAL_MACHINE
distributed_type: "NO"
num_processes: 1
mixed_precision: "no"  # the run chooses bf16 itself where the hardware has it

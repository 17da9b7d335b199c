# Launch on each machine, with --main_process_ip=ADDRESS_OF_MACHINE_0 and its own --machine_rank.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16  # over all machines
machine_rank: 0
main_process_port: 29500
rdzv_backend: static
mixed_precision: "no"  # the run chooses bf16 itself where the hardware has it

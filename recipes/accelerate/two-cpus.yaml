# Accelerate's CPU type starts one process unless MPI runs it. Its GPU type starts two, and they train on the CPU.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 2
main_process_ip: 127.0.0.1
mixed_precision: "no"

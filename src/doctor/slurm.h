/* Checks the cluster's Slurm. */
#pragma once

#include "doctor/report.h"
#include "spec/cluster.h"

/* Looks for a controller that does not answer, drained and down nodes, and an srun without PMIx. */
void doctor_check_slurm(DoctorReport *report, const Cluster *cluster);

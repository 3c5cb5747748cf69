/* Checks every node of a cluster at once; docs/cluster.md lists the checks. */
#pragma once

#include "doctor/report.h"
#include "spec/cluster.h"

DoctorReport doctor_check(const Cluster *cluster);

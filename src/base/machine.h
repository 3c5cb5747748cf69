/* What the kernel calls this machine. */
#pragma once

const char *machine_name(void);
const char *machine_user(void); /* our account's name, or else its number */
const char *machine_architecture(void);
const char *machine_kernel(void); /* its release */

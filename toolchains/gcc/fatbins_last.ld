/* GPU code can pass 2 GiB. After everything else, it pushes no code or data out of the reach of
   32-bit offsets. */
SECTIONS {
  .nv_fatbin : { KEEP(*(.nv_fatbin)) }
  __nv_relfatbin : { KEEP(*(__nv_relfatbin)) }
} INSERT AFTER .bss;

/* GPU code can pass 2 GiB. After everything else, it pushes no code or data out of the reach of
   32-bit offsets. */
SECTIONS {
  .nv_fatbin : { KEEP(*(.nv_fatbin)) }
  __nv_relfatbin : { KEEP(*(__nv_relfatbin)) }
} INSERT AFTER .bss;

/* Room for 16 more dynamic entries and their strings, so that packing sets a search path in place
   and never holds the binary in memory. The loader ignores these zeros. */
OVERWRITE_SECTIONS {
  .dynamic : { *(.dynamic) . += 16 * 16; }
  .dynstr : { *(.dynstr) . += 2048; }
}

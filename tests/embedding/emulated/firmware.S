/* A 2 MiB ROM for Bochs. It switches on 64-bit mode and AVX-512, and calls ENTRY in the program sweep.bin.
   The first 8 MiB of addresses are mapped: the ROM from 2 MiB, and memory elsewhere. */
#define ADDRESS(label) (0xF0000 + label - rom)
#define PRESENT_WRITABLE_USED 0x63
#define LARGE_PAGE 0x80

    .incbin "sweep.bin"
    .org 0x1F0000
rom: /* The last 64 KiB, which also appear at 0xF0000 */
top_table:
    .quad ADDRESS(middle_table) + PRESENT_WRITABLE_USED
    .balign 4096
middle_table:
    .quad ADDRESS(page_table) + PRESENT_WRITABLE_USED
    .balign 4096
page_table:
    .irp page, 0, 0xFFE00000, 0x400000, 0x600000
    .quad \page + LARGE_PAGE + PRESENT_WRITABLE_USED
    .endr
    .balign 4096
segments:
    .quad 0, 0x00209B0000000000 /* 64-bit code */
segments_pointer:
    .word 15
    .long ADDRESS(segments)

    .code16
real_mode:
    lgdtl %cs:segments_pointer - rom
    mov $0x40620, %eax /* PAE, OSFXSR, OSXMMEXCPT, OSXSAVE */
    mov %eax, %cr4
    mov $ADDRESS(top_table), %eax
    mov %eax, %cr3
    mov $0xC0000080, %ecx /* EFER */
    mov $0x100, %eax /* Long mode */
    xor %edx, %edx
    wrmsr
    mov $0x80000033, %eax /* Paging, protection, floating point */
    mov %eax, %cr0
    ljmpl $8, $ADDRESS(long_mode)

    .code64
long_mode:
    xor %ecx, %ecx
    mov $0xE7, %eax /* The x87, SSE, AVX and AVX-512 registers */
    xsetbv
    mov $0x600000, %esp
    mov $ENTRY, %eax
    call *%rax
    ud2 /* With no handlers, this stops the emulator. */

    .org 0x1FFFF0
    .code16
    ljmp $0xF000, $real_mode - rom
    .org 0x200000

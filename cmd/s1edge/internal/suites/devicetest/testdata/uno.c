// Runs a sketch on simavr at about its real speed, wired as winch.ino expects. Its serial port is standard
// input and output, and each change of the motor's duty is a line on standard error.
#include <avr_adc.h>
#include <avr_uart.h>
#include <fcntl.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdio.h>
#include <unistd.h>

enum { HZ = 16000000, PORTB = 0x25, TCCR1A = 0x80, OCR1AL = 0x88 };

static int wire;

static void transmit(avr_irq_t *irq, uint32_t value, void *unused) {
  char byte = value;
  if (write(wire, &byte, 1) != 1) _exit(1);
}

int main(int argc, char **argv) {
  wire = dup(1);
  dup2(2, 1);  // simavr prints there
  static elf_firmware_t firmware;
  if (argc != 2 || elf_read_firmware(argv[1], &firmware) != 0) return 2;
  avr_t *avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  avr->frequency = HZ;
  avr->vcc = avr->avcc = avr->aref = 5000;
  uint32_t flags = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), transmit, NULL);
  fcntl(0, F_SETFL, O_NONBLOCK);

  double height_cm = 0;
  for (int duty = 0;; usleep(500)) {  // a millisecond at each turn
    for (avr_cycle_count_t end = avr->cycle + HZ / 1000; avr->cycle < end;) {
      int state = avr_run(avr);
      if (state == cpu_Done || state == cpu_Crashed) return 1;
    }
    unsigned char bytes[4];
    int count = read(0, bytes, sizeof bytes);
    if (count == 0) return 0;
    for (int i = 0; i < count; i++) avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT), bytes[i]);
    int now = avr->data[TCCR1A] & 0x80 ? avr->data[OCR1AL] : avr->data[PORTB] & 2 ? 255 : 0;
    if (now != duty) fprintf(stderr, "motor %d\n", duty = now);
    height_cm += duty / 255.0 * 0.1;
    avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0), height_cm * 25);
  }
}

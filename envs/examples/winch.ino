// A device for s1edge on an Arduino Uno, which speaks the lines of winch.yaml.
#include <Arduino.h>
#include <avr/wdt.h>

const int MOTOR = 9;    // PWM to the motor's driver; give it a pull-down, since it floats during a reset
const int HEIGHT = A0;  // a potentiometer: 0 to 5 V is 0 to 200 cm
const unsigned long SILENCE_MS = 500;  // s1edge asks for the height ten times as often

char line[32];
size_t length = 0;
bool overlong = false, running = false;
unsigned long heardAt = 0;

void run(int speed) {
  analogWrite(MOTOR, map(speed, 0, 100, 0, 255));
  running = speed > 0;
}

// obey takes only a whole command, so that half of one moves nothing.
bool obey() {
  int speed;
  char extra;
  if (strcmp(line, "STOP") == 0) {
    run(0);
    Serial.println("STOPPED");
  } else if (sscanf(line, "RAISE %3d%c", &speed, &extra) == 1 && speed >= 0 && speed <= 100) {
    run(speed);
    Serial.println("OK");
  } else if (strcmp(line, "HEIGHT?") == 0) {
    Serial.print("HEIGHT ");
    Serial.println(map(analogRead(HEIGHT), 0, 1023, 0, 200));
  } else {
    return false;
  }
  return true;
}

void setup() {
  run(0);
  wdt_enable(WDTO_250MS);  // restarts the chip if loop() hangs
  Serial.begin(115200);
  Serial.println("READY");
}

void loop() {
  wdt_reset();
  if (running && millis() - heardAt > SILENCE_MS) {  // the host, or its cable, has gone
    run(0);
    Serial.println("ERR watchdog");
  }
  int next = Serial.read();
  if (next == '\n') {
    line[length] = 0;
    if (!overlong && obey()) {
      heardAt = millis();
    } else {
      Serial.println("ERR unknown command");
    }
    length = 0;
    overlong = false;
  } else if (next >= 0 && length < sizeof line - 1) {
    line[length++] = next;
  } else if (next >= 0) {
    overlong = true;
  }
}

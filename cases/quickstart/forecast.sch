-- Two more years, with more water injected and P1 shut.
WCONINJE
  I WATER OPEN RATE 900 1* 400 /
/
WELOPEN
  P1 SHUT /
/
DATES
  1 JUL 2023 /
  1 JAN 2024 /
  1 JUL 2024 /
  1 JAN 2025 /
/

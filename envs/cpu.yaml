name: leaklens-cpu
